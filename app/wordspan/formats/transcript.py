"""The answer as callers get it. It is public, and the schema of `POST /transcribe`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import with_config

from wordspan.errors import OptionError
from wordspan.files import write_whole
from wordspan.formats import saved
from wordspan.formats.document import Document
from wordspan.formats.layout import Layout
from wordspan.formats.registry import FORMATS, format_named
from wordspan.option_set import takes
from wordspan.text.decoding import decode_text
from wordspan.words.records import Segment, WarningDetail, Word, to_json


@with_config(use_attribute_docstrings=True)
@dataclass(frozen=True, kw_only=True)
class Transcript:
    """The words of one recording."""

    text: str
    language: str | None
    """ISO 639-1, or null when unknown."""
    source_language: str | None = None
    """Of a translation: the one that was spoken."""
    model: str
    sample_rate: int
    """The recording's own rate. If it changes midway, the first one."""
    samples: int
    duration: float
    """In seconds."""
    offset: float = 0.0
    """Seconds from the start of the file's timeline to its first sample. Only subtitles add it."""
    words: tuple[Word, ...]
    segments: tuple[Segment, ...]
    warnings: tuple[str, ...]
    """What may be missing, in plain words."""
    warning_details: tuple[WarningDetail, ...] = ()
    """One for each of `warnings`, in order."""
    source_text: str | None = field(default=None, compare=False)
    """An aligned text with its line breaks, or the subtitles that it came as. Cues follow it."""

    @classmethod
    def from_dict(cls, answer: Mapping[str, Any]) -> Self:
        """From what `to_dict` gave. Of an edited one, only `words` with their times must be left.

        Raises `OptionError`, which names the first thing that is wrong.
        """
        return cls(**saved.transcript_fields(saved.convert(answer)))

    def to_dict(self) -> dict[str, Any]:
        """The body that `POST /transcribe` answers with."""
        return to_json(self)

    @takes(Layout)
    def render(self, format: str = "text", **layout: Any) -> Any:
        """As `json`, `text`, `md`, `srt`, `vtt`, `ass`, `tsv`, `textgrid`, `audacity` or `rttm`,
        in a string; or as `docx`, in bytes.

        The other arguments shape subtitles and documents. Raises `OptionError`.
        """
        return render(self, format, Layout.parse(layout))

    @takes(Layout)
    def write(self, path: str | os.PathLike[str], format: str | None = None, **layout: Any) -> None:
        """In UTF-8, and in the format that the file's ending names. `layout` is as for `render`."""
        path = Path(path)
        endings = {f".{form.suffix}".lower(): name for name, form in FORMATS.items()}
        fitting = [ending for ending in endings if path.name.lower().endswith(ending)]
        if not format and not fitting:
            message = f"{path.name} ends in none of {', '.join(endings)}. Give format=."
            raise OptionError(message, "format")
        name = format or endings[max(fitting, key=len)]
        write_whole(path, render(self, name, Layout.parse(layout).titled(path.stem), path.stem))


def read_saved(content: bytes) -> Transcript:
    """From a file or a request's body."""
    answer = saved.decode(decode_text(content, "The transcript").encode())
    return Transcript(**saved.transcript_fields(answer))


def render(
    transcript: Transcript, format: str, layout: Layout, name: str = Document.name
) -> str | bytes:
    if not (write := format_named(format).write):
        return json.dumps(transcript.to_dict(), ensure_ascii=False) + "\n"
    facts = transcript.language, transcript.duration, transcript.offset, transcript.source_text
    more = transcript.model, transcript.warnings, [segment.text for segment in transcript.segments]
    return write(Document(transcript.words, transcript.text, *facts, name, *more), layout)
