"""The output formats, for the routes, the command line, Python and the page alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wordspan.errors import one_of
from wordspan.formats import subtitles, tables
from wordspan.formats.document import Document
from wordspan.formats.layout import Layout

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
