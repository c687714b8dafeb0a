"""A cue as it is shown, whichever format it came from or goes to."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """Plain text in one style."""

    text: str
    space: str = ""
    """Before it: nothing, a space or a line break."""
    styles: str = ""
    """Letters of `b`, `i` and `u`."""
    start_ms: int | None = None
    """Only for a word that is highlighted."""


@dataclass(frozen=True, slots=True)
class Caption:
    start_ms: int
    end_ms: int
    spans: Sequence[Span]
    speaker: str | None = None
    alignment: str = ""
    """The digit of SubStation's `\\an`, which SubRip has borrowed."""
    is_right_to_left: bool = False


def timestamp(ms: int, decimal_mark: str) -> str:
    minutes, rest_ms = divmod(ms, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest_ms // 1000:02}{decimal_mark}{ms % 1000:03}"
