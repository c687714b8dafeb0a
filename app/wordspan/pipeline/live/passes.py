"""The passes of the model over a live turn. Each is on a fork of a sink, and can be dropped."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from wordspan.audio.level import levelled_window
from wordspan.audio.vad import SAMPLE_RATE
from wordspan.audio.windows import Window
from wordspan.errors import WordspanError
from wordspan.pipeline.executor import Executor, Priority
from wordspan.pipeline.live.events import Final
from wordspan.pipeline.live.sink import LiveSink
from wordspan.pipeline.runner import Runner
from wordspan.warnings import TranscriptWarning
from wordspan.words.word import TimedWord

# A partial encodes this much again. Words before its middle stay as the last partial had them.
CONTEXT_SAMPLES = 28_000


@dataclass(frozen=True)
class Pass:
    """What some windows gave, and the sink as they left it."""

    sink: LiveSink
    words: Sequence[TimedWord] = ()
    """Those that the sink has let go of."""
    warnings: Sequence[TranscriptWarning] = ()
    tags: Sequence[str] = ()
    errors: Sequence[WordspanError] = ()
    end: int = 0

    @property
    def all_words(self) -> list[TimedWord]:
        return [*self.words, *self.sink.fork().end_turn().words]


async def extend(
    earlier: Pass, windows: Sequence[Window], executor: Executor, priority: Priority
) -> Pass:
    """Each window alone, so that one which fails takes no other with it."""
    sink, finals, tags, errors = earlier.sink.fork(), list[Final](), Counter[str](), []
    config, is_draft = sink.config, priority is Priority.PARTIAL
    runner = Runner(executor, config.bundle, config.options, is_draft=is_draft)

    async def collect(final: Final) -> None:
        finals.append(final)

    for window in windows:
        try:
            tags += await runner.run(_levelled(window), sink, collect, priority)
        except WordspanError as error:
            errors.append(error)
    words = [*earlier.words, *(word for final in finals for word in final.words)]
    warnings = [*earlier.warnings, *(warning for final in finals for warning in final.warnings)]
    end = windows[-1].end if windows else earlier.end
    return Pass(sink, words, warnings, [*earlier.tags, *tags.elements()], errors, end)


def overlapping(window: Window) -> Window:
    """A partial's, all of which the next may have too."""
    return replace(window, overlap=len(window.samples))


async def _levelled(window: Window) -> AsyncIterator[Window]:
    yield levelled_window(window, SAMPLE_RATE)
