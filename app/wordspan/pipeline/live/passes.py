"""The passes of the model over a live turn. Each is on a fork of a sink, and can be dropped."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from wordspan.audio.level import levelled_window
from wordspan.audio.vad import SAMPLE_RATE
from wordspan.audio.windows import Window
from wordspan.errors import WordspanError
from wordspan.pipeline.executor import Executor, Priority, each
from wordspan.pipeline.live.sink import LiveSink, StreamConfig
from wordspan.pipeline.runner import Runner
from wordspan.pipeline.sink import Recognized
from wordspan.speakers.phrases import Phrase

# A partial encodes this much again. Words before its middle stay as the last partial had them.
CONTEXT_SAMPLES = 28_000


@dataclass(frozen=True)
class Pass:
    """What some windows gave, and the sink as they left it."""

    sink: LiveSink
    end: int = 0
    """Of the last window."""
    recognized: Sequence[Recognized] = ()
    """What the sink has let go of."""
    errors: Sequence[WordspanError] = ()
    phrases: Sequence[tuple[Window, Sequence[Phrase]]] = ()
    """Of each window, if speakers are asked for."""

    @property
    def with_held_words(self) -> list[Recognized]:
        return [*self.recognized, self.sink.fork().end_turn()]


async def extend(
    earlier: Pass,
    windows: Sequence[Window],
    config: StreamConfig,
    executor: Executor,
    priority: Priority,
) -> Pass:
    """Each window alone, so that one which fails takes no other with it."""
    sink, recognized, errors = earlier.sink.fork(), list(earlier.recognized), []
    phrases = []
    options = config.options.model_copy(update={"likely_language": sink.likely_language})
    runner = Runner(executor, config.bundle, options, is_draft=priority is Priority.PARTIAL)
    for window in windows:
        try:
            heard = levelled_window(window, SAMPLE_RATE)
            heard = heard if runner.is_draft else sink.with_lookbehind(heard, config)
            async with aclosing(runner.recognize(each([heard]), priority)) as hypotheses:
                async for levelled, hypothesis in hypotheses:
                    add = partial(sink.add, levelled, hypothesis, config)
                    recognized.append(await executor.in_thread(add))
                    phrases.append((levelled, hypothesis.phrases))
        except WordspanError as error:
            errors.append(error)
    end = windows[-1].end if windows else earlier.end
    return Pass(sink, end, recognized, errors, phrases)


def overlapping(window: Window) -> Window:
    """A partial's, all of which the next may have too."""
    return replace(window, overlap=len(window.samples))
