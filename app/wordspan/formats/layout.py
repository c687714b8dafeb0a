"""The options of subtitles and documents, the same in every interface."""

from collections.abc import Callable
from typing import Self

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
    highlight: bool | None = None
    """In subtitles, mark each word as it is spoken: off by default. In a document, mark the
    doubtful words: on by default.
    """
    title: str | None = Field(default=None, max_length=1000)
    """Of a document. The default is the file's name."""

    def titled(self, name: str | None, edit: Callable[[str], str] = str) -> Self:
        title = self.title or name
        return self.model_copy(update={"title": title and edit(title)})
