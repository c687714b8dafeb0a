"""What a runner gives back, with each word's tokens still on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from wordspan.audio.reader import AudioInfo
from wordspan.options import Options
from wordspan.words import clock, segments
from wordspan.words.characters import strip_punctuation
from wordspan.words.transcript import Transcript, to_word
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class Progress:
    """After each window."""

    done_s: float
    words: Sequence[TimedWord] = ()
    """Those of its channel that have just become final, still on the model's clock."""


@dataclass(frozen=True)
class Result:
    text: str
    language: str | None
    model: str
    audio: AudioInfo
    segments: Sequence[Sequence[TimedWord]]
    warnings: tuple[str, ...]

    @property
    def words(self) -> list[TimedWord]:
        return [word for segment in self.segments for word in segment]

    @property
    def duration_s(self) -> float:
        return clock.to_seconds(self.audio.samples, self.audio.sample_rate)

    def to_transcript(self) -> Transcript:
        runs = [list(map(to_word, segment)) for segment in self.segments]
        return Transcript(
            text=self.text,
            language=self.language,
            model=self.model,
            sample_rate=self.audio.sample_rate,
            samples=self.audio.samples,
            duration=self.duration_s,
            offset=self.audio.offset_s,
            words=tuple(word for run in runs for word in run),
            segments=tuple(map(segments.to_segment, runs)),
            warnings=self.warnings,
        )


def finalize(
    words: Sequence[TimedWord], options: Options, sample_rate: int, bounds: clock.Span
) -> list[TimedWord]:
    """The last steps for one channel's words, from a file or a stream alike."""
    if not options.punctuation:
        words = [replace(word, text=strip_punctuation(word.text)) for word in words]
    return clock.at_rate(words, sample_rate, bounds, overlap=options.spans == "frames")


def to_segments(
    channels: Iterable[Sequence[TimedWord]], audio: AudioInfo, options: Options
) -> list[Sequence[TimedWord]]:
    """Those of all the channels, in the order of their starts."""
    found: list[Sequence[TimedWord]] = []
    for channel in channels:
        words = finalize(channel, options, audio.sample_rate, (0, audio.samples))
        found += [words[run] for run in segments.split(list(map(to_word, words)))]
    return sorted(found, key=lambda segment: (segment[0].start, segment[0].channel or 0))
