"""What a live stream emits, in the order of the audio.

A turn is `SpeechStarted`, any `Partial`s and `Final`s, `SpeechStopped`, `Committed`, its last
`Final`s and `Completed`. The two speech events come only where turns are detected.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from wordspan.errors import WordspanError
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class SpeechStarted:
    at_ms: int
    """With the prefix."""


@dataclass(frozen=True)
class SpeechStopped:
    at_ms: int
    """With the silence."""


@dataclass(frozen=True)
class Partial:
    """A hypothesis for all that follows the last final. The next partial or final replaces it."""

    words: Sequence[TimedWord]


@dataclass(frozen=True)
class Final:
    words: Sequence[TimedWord]
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Committed:
    """No more audio joins the turn. Its last words are still to come."""


@dataclass(frozen=True)
class Completed:
    duration_s: float
    language: str | None


@dataclass(frozen=True)
class Cleared:
    """The open turn is abandoned."""


@dataclass(frozen=True)
class Failed:
    """A window failed every retry, and its words are missing."""

    error: WordspanError


Event = SpeechStarted | SpeechStopped | Partial | Final | Committed | Completed | Cleared | Failed
