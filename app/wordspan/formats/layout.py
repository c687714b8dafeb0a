"""The options of subtitles, the same in every interface."""

from pydantic import Field

from wordspan.option_set import OptionSet


class Layout(OptionSet):
    line_width: int | None = Field(default=None, ge=5, le=200)
    """The most characters in a subtitle's line: 42, or 16 in Japanese, Chinese and Korean."""
    lines: int = Field(default=2, ge=1, le=4)
    """The most lines in a subtitle."""
    max_cue_s: float = Field(default=7.0, ge=0.5, le=60)
    """The longest that a subtitle stays."""
    max_cps: float = Field(default=20.0, ge=1, le=1000)
    """The reading speed to stay under where the speech allows, in characters a second."""
    highlight: bool = False
    """Mark each word of a subtitle as it is spoken."""
