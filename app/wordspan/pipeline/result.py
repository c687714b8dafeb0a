"""What a runner gives back, with each word's tokens still on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from wordspan.audio.reader import AudioInfo
from wordspan.formats.transcript import Transcript
from wordspan.pipeline.finisher import TimedSegment, words_of
from wordspan.warnings import TranscriptWarning
from wordspan.words import clock
from wordspan.words.records import to_detail
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class Progress:
    """After each window."""

    done_s: float
    total_s: float | None
    """Where it will end, if the file's header is right."""
    segments: Sequence[TimedSegment]
    """Those that have just been finished."""


@dataclass(frozen=True)
class Ending:
    """After the last window."""

    segments: Sequence[TimedSegment]
    """Those that were left."""
    language: str | None
    warnings: Sequence[TranscriptWarning]


@dataclass(frozen=True)
class Result:
    text: str
    language: str | None
    model: str
    audio: AudioInfo
    segments: Sequence[TimedSegment]
    warnings: Sequence[TranscriptWarning]
    source_text: str | None = None
    source_language: str | None = None

    @property
    def words(self) -> list[TimedWord]:
        return words_of(self.segments)

    @property
    def duration_s(self) -> float:
        return clock.to_seconds(self.audio.samples, self.audio.sample_rate)

    def to_transcript(self) -> Transcript:
        segments = tuple(segment.to_segment() for segment in self.segments)
        return Transcript(
            text=self.text,
            language=self.language,
            model=self.model,
            sample_rate=self.audio.sample_rate,
            samples=self.audio.samples,
            duration=self.duration_s,
            offset=self.audio.offset_s,
            words=tuple(word for segment in segments for word in segment.words),
            segments=segments,
            warnings=tuple(map(str, self.warnings)),
            warning_details=tuple(map(to_detail, self.warnings)),
            source_language=self.source_language,
            source_text=self.source_text,
        )
