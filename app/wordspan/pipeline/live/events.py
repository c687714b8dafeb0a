"""What a live stream emits.

A turn is `SpeechStarted`, any `Partial`s and `Final`s, `SpeechStopped`, `Committed`, its last
`Final` and `Completed`. The two speech events come only where turns are detected. They come at
once, as agents interrupt by them, and so may overtake the words of earlier turns. Those of a turn
that the detector missed wait until it is known to hold words.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter

from wordspan.errors import WordspanError
from wordspan.warnings import TranscriptWarning
from wordspan.words.word import TimedWord


@dataclass(frozen=True)
class SpeechStarted:
    at_ms: int
    """With the prefix."""
    turn: int = 0
    """How many turns have been committed, cleared or skipped before this one."""
    edge_s: float = field(default=0.0, compare=False)
    """Where the speech itself starts."""


@dataclass(frozen=True)
class SpeechStopped:
    at_ms: int
    """With the silence."""
    turn: int = 0
    edge_s: float = field(default=0.0, compare=False)
    """Where the speech itself stops."""


@dataclass(frozen=True)
class Partial:
    """A hypothesis for all that follows the last final. The next partial or final replaces it."""

    words: Sequence[TimedWord]


@dataclass(frozen=True)
class Final:
    words: Sequence[TimedWord]
    warnings: Sequence[TranscriptWarning] = ()
    ends_turn: bool = False

    def by_speaker(self) -> list["Final"]:
        """One for each run of a speaker's words. The last has the warnings, and ends the turn."""
        runs = [list(run) for _, run in groupby(self.words, attrgetter("speaker"))]
        *earlier, last = runs or [[]]
        return [*map(Final, earlier), replace(self, words=last)]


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
class Skipped:
    """A tentative turn held no words. No other event tells of it."""


@dataclass(frozen=True)
class Failed:
    """A window failed every retry, and its words are missing."""

    error: WordspanError


SpeechEvent = SpeechStarted | SpeechStopped
Event = SpeechEvent | Partial | Final | Committed | Completed | Cleared | Skipped | Failed
