"""The output formats, for the routes, the command line, Python and the page alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wordspan.errors import one_of
from wordspan.formats import markdown, subtitles, tables
from wordspan.formats.document import Document
from wordspan.formats.layout import Layout

Writer = Callable[[Document, Layout], str | bytes]


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Writer | None
    """JSON has none, as it is the whole transcript."""
    media_type: str = "text/plain"
    is_binary: bool = False

    @property
    def content_type(self) -> str:
        is_text = self.write and not self.is_binary
        return f"{self.media_type}; charset=utf-8" if is_text else self.media_type


def _table(write: Callable[[Document], str]) -> Writer:
    return lambda document, layout: write(document)


def _word_document(document: Document, layout: Layout) -> bytes:
    from wordspan.formats import word_document

    return word_document.write(document, layout)


WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
FORMATS = {
    "text": Format("txt", _table(tables.to_text)),
    "json": Format("json", None, "application/json"),
    "docx": Format("docx", _word_document, WORD_TYPE, is_binary=True),
    "md": Format("md", markdown.write, "text/markdown"),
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


def as_bytes(written: str | bytes) -> bytes:
    """In JSON, this spells the bytes of a file's name that are no UTF-8."""
    return written.encode(errors="backslashreplace") if isinstance(written, str) else written
