"""What the server has its offloading children do, beside a runner's own calls."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass

from wordspan.audio.recording import Track
from wordspan.editing.editor import edit
from wordspan.editing.edits import Edits
from wordspan.editing.silencing import write_silenced
from wordspan.errors import OptionError, TooLongError
from wordspan.files import DISK_FULL
from wordspan.formats import saved
from wordspan.formats.layout import Layout
from wordspan.formats.reference import read_reference
from wordspan.formats.registry import FORMATS, as_bytes
from wordspan.formats.transcript import read_saved, render
from wordspan.options import Options
from wordspan.pipeline.result import Result
from wordspan.processes.isolation import Descriptor
from wordspan.text.decoding import decode_text


@dataclass(frozen=True)
class Converted:
    body: bytes
    warnings: Sequence[str]
    counts: Sequence[int] = ()
    """Of the matches of each phrase to hide."""
    near_misses_s: Sequence[float] = ()


@dataclass(frozen=True)
class Silencing:
    saved: str
    edits: Edits
    suffix: str
    track: Track

    def __call__(self, max_s: float, audio: Descriptor, out: Descriptor) -> Sequence[int] | None:
        """The count of each phrase's matches, or `None` if the disk is full."""
        edited = edit(read_saved(self.saved.encode()), self.edits)
        if edited.transcript.duration > max_s:
            raise TooLongError(max_s)
        try:
            with (
                open(audio.fd, "rb", closefd=False) as old,
                open(out.fd, "wb", closefd=False) as new,
            ):
                old.seek(0)
                write_silenced(edited.transcript, old, new, self.suffix, self.track)
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise
            return None
        return edited.counts


def warm_up() -> None:
    importlib.import_module("wordspan.pipeline.runner")


def check_text(text: str, options: Options) -> None:
    read_reference(text, with_speakers=options.speakers == "text")


def write_result(result: Result, format: str, layout: Layout) -> bytes:
    return as_bytes(render(result.to_transcript(), format, layout))


def convert_saved(
    body: bytes, format: str, layout: Layout, edits: Edits | None = None
) -> Converted:
    """A saved answer in another format."""
    edits, write = edits or Edits(), FORMATS[format].write
    if write and not edits.changes_anything:  # This way takes half the memory.
        answer = saved.decode(decode_text(body, "The transcript").encode())
        return Converted(as_bytes(write(saved.to_document(answer), layout)), answer.warnings)
    edited = edit(read_saved(body), edits)
    if edited.absent_speakers:
        raise OptionError(f"There is no speaker {edited.absent_speakers[0]!r}.", "rename")
    text = render(edited.transcript, format, layout.titled(None, edited.hide_in))
    times_s = [miss.start_s for miss in edited.near_misses]
    return Converted(as_bytes(text), edited.transcript.warnings, edited.counts, times_s)
