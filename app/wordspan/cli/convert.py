"""`wordspan convert`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated

import typer

from wordspan.audio.encode import ENCODINGS
from wordspan.cli.batch import Answer, Batch, replacing
from wordspan.cli.common import Formats, OutputDir, Overwrite, SkipExisting, flag, refuse_flags
from wordspan.cli.flags import Given, option_flags, with_flags
from wordspan.cli.inputs import SAVED_ANSWERS
from wordspan.editing.editor import edit
from wordspan.editing.edits import Edits
from wordspan.editing.silencing import write_silenced
from wordspan.errors import OptionError, one_of
from wordspan.formats.layout import Layout
from wordspan.formats.transcript import Transcript, read_saved
from wordspan.options import Options


@dataclass
class _Converter:
    edits: Edits
    audio: Path | None
    audio_out: Path | None
    track: int | str | None
    overwrite: bool
    found: set[str] = field(default_factory=set)
    """The phrases and speakers that some transcript has had."""

    def __call__(self, saved: str | IO[bytes], progress: object) -> Answer:
        content = Path(saved).read_bytes() if isinstance(saved, str) else saved.read()
        edited, edits = edit(read_saved(content), self.edits), self.edits
        self.found.update(p for p, count in zip(edits.hide, edited.counts, strict=False) if count)
        self.found.update(edits.names.keys() - set(edited.absent_speakers))
        if self.audio and self.audio_out:
            self._write_audio(edited.transcript, self.audio, self.audio_out)
        notes = [*edited.counted(), *edited.complaints()]
        return Answer(edited.transcript, notes=notes, hide_in=edited.hide_in)

    def _write_audio(self, transcript: Transcript, audio: Path, out: Path) -> None:
        with replacing(out, out.suffix, overwrite=self.overwrite) as file:
            write_silenced(transcript, audio, file, out.suffix[1:], self.track)


@with_flags(given=option_flags(Edits), layout=option_flags(Layout))
def convert(
    files: Annotated[list[str], typer.Argument(help="Saved JSON answers, or folders of them.")],
    *,
    formats: Formats = None,
    output_dir: OutputDir = None,
    skip_existing: SkipExisting = False,
    overwrite: Overwrite = False,
    given: Given,
    audio: Annotated[Path | None, flag("The transcript's recording.")] = None,
    audio_out: Annotated[Path | None, flag("Write that with the hidden words silenced.")] = None,
    track: Annotated[str | None, flag("The recording's audio track.")] = None,
    layout: Given,
) -> None:
    """Write saved answers in other formats, with names or hidden words. It needs no model."""
    edits, names = Edits.parse(given), formats or ["text"]
    batch = Batch(
        files,
        names,
        Layout.parse(layout),
        output_dir,
        skip_existing=skip_existing,
        overwrite=overwrite and (output_dir is not None or not audio_out),
        kind=SAVED_ANSWERS,
    )
    _check_audio(audio, audio_out, track, len(batch.inputs))
    track_option = Options.parse({"track": track}).track
    converter = _Converter(edits, audio, audio_out, track_option, overwrite)
    has_failed = batch.run(converter, at_once=1)
    raise typer.Exit(int(has_failed or not converter.found >= {*edits.hide, *edits.names}))


def _check_audio(audio: Path | None, out: Path | None, track: str | None, inputs: int) -> None:
    if not (audio and out):
        refuse_flags(
            "without both --audio and --audio-out", audio=audio, audio_out=out, track=track
        )
    elif inputs > 1:
        raise OptionError("--audio is the recording of one transcript, and there are several.")
    else:
        one_of("--audio-out", out.suffix.lower(), [f".{suffix}" for suffix in ENCODINGS])
