"""What a runner gives its hypotheses to, and what comes out of that for the finisher."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.warnings import TranscriptWarning
from wordspan.words.clock import Span
from wordspan.words.doubts import placed
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class Recognized:
    """One channel's next words, which no later window can change. All is on the model's clock."""

    words: Sequence[TimedWord] = ()
    channel: int | None = None
    end: int = 0
    """Of the window that came last."""
    missed: Sequence[Span] = ()
    """Speech that gave no words."""
    warnings: Sequence[TranscriptWarning] = ()
    tag: str | None = None
    """The language that the model was told, or found."""

    @classmethod
    def after(cls, window: Window, hypothesis: Hypothesis, words: Sequence[TimedWord] = ()) -> Self:
        span, channel = (window.start, window.end), window.channel
        warnings = [placed(warning, span, channel) for warning in hypothesis.warnings]
        missed = hypothesis.missed_from(window.start)
        return cls(words, channel, window.end, missed, warnings, hypothesis.language)


class RecordingSink(Protocol):
    classes: tuple[int, ...]
    """Ids whose log probabilities it needs for each frame."""
    holds_words: bool
    """It gives them all at the end, after a search that may be long."""

    def add(self, window: Window, hypothesis: Hypothesis) -> Recognized: ...

    def finish(self, audio: AudioInfo) -> list[Recognized]:
        """What is left of each channel."""
