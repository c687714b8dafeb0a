"""What a runner gives its hypotheses to."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.pipeline.result import Progress
from wordspan.warnings import TranscriptWarning
from wordspan.words.word import TimedWord

Update_co = TypeVar("Update_co", covariant=True)


class Sink(Protocol[Update_co]):
    classes: tuple[int, ...]
    """Ids whose log probabilities it needs for each frame."""

    def add(self, window: Window, hypothesis: Hypothesis) -> Update_co:
        """Take the next window, and return what there is to report."""


class RecordingSink(Sink[Progress], Protocol):
    warnings: list[TranscriptWarning]

    def finish(self, audio: AudioInfo) -> list[Sequence[TimedWord]]:
        """Each channel's words, on the model's clock."""
