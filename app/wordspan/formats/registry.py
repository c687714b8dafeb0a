"""The output formats, for the routes, the command line, Python and the page alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import uuid4

from wordspan.formats import subtitles, tables
from wordspan.formats.document import Document
from wordspan.formats.layout import Layout
from wordspan.options import one_of

Writer = Callable[[Document, Layout], str]


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Writer | None
    """JSON has none, as it is the whole transcript."""
    media_type: str = "text/plain"

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset=utf-8" if self.write else self.media_type


def _table(write: Callable[[Document], str]) -> Writer:
    return lambda document, layout: write(document)


FORMATS = {
    "text": Format("txt", _table(tables.to_text)),
    "json": Format("json", None, "application/json"),
    "srt": Format("srt", partial(subtitles.write, "srt"), "application/x-subrip"),
    "vtt": Format("vtt", partial(subtitles.write, "vtt"), "text/vtt"),
    "ass": Format("ass", partial(subtitles.write, "ass"), "text/x-ssa"),
    "tsv": Format("tsv", _table(tables.to_tsv), "text/tab-separated-values"),
    "textgrid": Format("TextGrid", _table(tables.to_textgrid)),
    "audacity": Format("audacity.txt", _table(tables.to_audacity)),
    "rttm": Format("rttm", _table(tables.to_rttm)),
}


def format_named(name: str) -> Format:
    return FORMATS[one_of("format", name.lower(), list(FORMATS))]


def write_whole(path: Path, text: str) -> None:
    """Under another name first, so that an interruption leaves no half of it."""
    if path.exists() and not path.is_file():  # A pipe or a device can't be replaced.
        path.write_text(text, "utf-8")
        return
    path = path.resolve()
    unfinished = path.with_name(f".{uuid4().hex}.partial")
    try:
        unfinished.write_text(text, "utf-8")
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
