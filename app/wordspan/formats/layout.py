"""The options of subtitles, the same in every interface."""

from dataclasses import dataclass

from pydantic import with_config

from wordspan.errors import OptionError
from wordspan.options import Number, in_range, true_or_false


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True)
class Layout:
    """The OpenAPI reference quotes these docstrings."""

    line_width: int | None = None
    """The most characters in a line: 42, or 16 in Japanese, Chinese and Korean."""
    lines: int = 2
    """The most lines in a cue."""
    max_cue_s: float = 7.0
    """The longest that a cue stays."""
    max_cps: float = 20.0
    """The reading speed to stay under where the speech allows, in characters a second."""
    highlight: bool = False
    """Mark each word as it is spoken."""


def parse_layout(
    line_width: Number = None,
    lines: Number = None,
    max_cue_s: Number = None,
    max_cps: Number = None,
    highlight: str | bool | None = None,
) -> Layout:
    return Layout(
        _whole("line_width", line_width, 5, 200),
        _whole("lines", lines, 1, 4) or Layout.lines,
        in_range("max_cue_s", max_cue_s, 0.5, 60) or Layout.max_cue_s,
        in_range("max_cps", max_cps, 1, 1000) or Layout.max_cps,
        true_or_false("highlight", highlight, default=Layout.highlight),
    )


def _whole(option: str, value: Number, least: int, most: int) -> int | None:
    if (number := in_range(option, value, least, most)) and not number.is_integer():
        raise OptionError(f"{option} must be a whole number, not {number:g}.", option)
    return int(number) if number else None
