"""A recording's segments as they finish, for a caller who has no event loop."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from types import coroutine

from wordspan.audio.reader import AudioInfo
from wordspan.pipeline.result import Progress, as_written, finalize, to_segments
from wordspan.pipeline.runner import Runner
from wordspan.pipeline.source import LocalSource
from wordspan.pipeline.transcript_sink import possible_languages
from wordspan.text.characters import join
from wordspan.text.language import SAMPLE_CHARS, identify_each
from wordspan.words.records import Segment, to_word
from wordspan.words.segments import to_segment
from wordspan.words.word import TimedWord


@dataclass
class _Channel:
    """Holds the words of the segment that is still open."""

    runner: Runner
    source: LocalSource
    pending: list[TimedWord] = field(default_factory=list)
    sample: str = ""

    def add(self, words: Sequence[TimedWord]) -> Iterator[Segment]:
        runner, spec, options = self.runner, self.runner.bundle.spec, self.runner.options
        self.pending += words
        self.sample = f"{self.sample} {join(word.text for word in words)}"[:SAMPLE_CHARS]
        overall = runner.language(self.sample, Counter())
        audio = AudioInfo(self.source.sample_rate, 2**62, part=options.part)
        runs = to_segments([self.pending], audio, options, overall)[:-1]
        # Whether a stop ends a sentence depends on the next two words.
        runs = runs if len(self.pending) - sum(map(len, runs)) > 1 else runs[:-1]
        del self.pending[: sum(map(len, runs))]
        texts = [join(word.text for word in run) for run in runs]
        languages = identify_each(texts, possible_languages(spec, options), overall)
        for run, language in zip(runs, languages, strict=True):
            if written := finalize(as_written(run, language, options), spec, options):
                yield to_segment(list(map(to_word, written)), language)


@coroutine
def _suspend(progress: Progress) -> Generator[Progress]:
    yield progress


def finished_segments(runner: Runner, source: LocalSource) -> Generator[Segment]:
    """The runner's coroutine suspends at each report, and goes on when its words are used up."""
    channels, given_until = dict[int | None, _Channel](), dict[int | None, int]()
    with closing(runner.transcribe(source, _suspend)) as running:
        while True:
            try:
                words = running.send(None).words
            except StopIteration as stop:
                whole = stop.value.to_transcript().segments
                break
            if words:
                channel = channels.setdefault(words[0].channel, _Channel(runner, source))
                for segment in channel.add(words):
                    given_until[segment.channel] = segment.words[-1].start_sample
                    yield segment
    for segment in whole:
        if rest := [w for w in segment.words if w.start_sample > given_until.get(w.channel, -1)]:
            yield to_segment(rest, segment.language)
