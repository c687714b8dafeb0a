"""`wordspan transcribe` and `wordspan align`. A wrong call is refused before any weights load."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordspan.backends.machine import usable_cores
from wordspan.bundles.source import locate
from wordspan.cli.batch import Answer, Batch, Work
from wordspan.cli.common import Formats, OutputDir, Overwrite, SkipExisting, flag, refuse_flags
from wordspan.cli.flags import Given, field_flags, option_flags, with_flags
from wordspan.cli.model_flags import (
    ComputeUnits,
    Precision,
    Runtime,
    SpeakerModel,
    Threads,
    load_options,
)
from wordspan.errors import OptionError
from wordspan.formats.layout import Layout
from wordspan.formats.reference import read_reference
from wordspan.loading.candidates import LoadOptions
from wordspan.option_set import Use
from wordspan.options import Options
from wordspan.pipeline.alignment_sink import check_can_align
from wordspan.pipeline.cores import MAX_WORKERS
from wordspan.pipeline.language import require_language
from wordspan.pipeline.speakers import REFERENCES
from wordspan.pipeline.transcriber import load_with
from wordspan.settings import read_settings
from wordspan.text.decoding import read_text_file

Speaker = Annotated[list[str] | None, flag("A known voice, as NAME=clip.wav. Repeatable.")]
FROM_SPEAKER_FLAG = ["known_speaker_names"]


@dataclass(frozen=True)
class Engine:
    """What does the work: a model in this process, or running servers."""

    model: Annotated[str | None, flag("A name, hub id or folder.")] = None
    server: Annotated[list[str] | None, flag("Send the work to a running server. Repeatable.")] = (
        None
    )
    runtime: Runtime = None
    precision: Precision = None
    compute_units: ComputeUnits = None
    threads: Threads = None
    speaker_model: SpeakerModel = None

    def check(self, options: Options, *, aligns: bool = False) -> None:
        """A server checks them against its own models."""
        if self.server:
            return
        model = self._load_options().model
        spec = locate(model).manifest.spec
        require_language(spec, options)
        if aligns:
            check_can_align(model, spec, options)

    def start(self, method: str, arguments: Given) -> tuple[Work, int]:
        """The work, and how many files it takes to keep it busy."""
        settings = read_settings(speaker_model=self.speaker_model)
        if not self.server:
            transcriber = load_with(self._load_options(), settings.speaker_model)
            call = partial(getattr(transcriber, method), **arguments)
            at_once = min(usable_cores(), MAX_WORKERS) + 1
            return lambda audio, progress: Answer(call(audio, progress=progress)), at_once

        from wordspan.cli.remote import FILES_PER_SERVER, Servers  # Slow to import.

        local = asdict(self) | {"model": None, "server": None}
        refuse_flags("with --server, which has its own settings", **local)
        work = partial(Servers(self.server).send, method, arguments | {"model": self.model})
        return work, FILES_PER_SERVER * len(self.server)

    def _load_options(self) -> LoadOptions:
        flags = self.runtime, self.precision, self.compute_units, self.threads
        return load_options(self.model or None, *flags)


@with_flags(
    given=option_flags(Options, Use.TRANSCRIPTION, without=FROM_SPEAKER_FLAG),
    layout=option_flags(Layout),
    where=field_flags(Engine),
)
def transcribe(
    files: Annotated[list[str], typer.Argument(help="Files or folders; - is standard input.")],
    *,
    formats: Formats = None,
    output_dir: OutputDir = None,
    skip_existing: SkipExisting = False,
    overwrite: Overwrite = False,
    given: Given,
    keywords_file: Annotated[Path | None, flag("More keywords, one a line.")] = None,
    speaker: Speaker = None,
    layout: Given,
    where: Given,
) -> None:
    """Transcribe files, or folders of them."""
    if keywords_file:
        listed = read_text_file(keywords_file, "keywords").splitlines()
        given["keywords"] = [*(given["keywords"] or ()), *listed]
    options, arguments = _request(given, speaker or ())
    options.require_no_text()
    engine = Engine(**where)
    engine.check(options)

    batch = Batch(
        files,
        formats or ["text"],
        Layout.parse(layout),
        output_dir,
        skip_existing=skip_existing,
        overwrite=overwrite,
    )
    raise typer.Exit(int(batch.run(*engine.start("transcribe", arguments))))


@with_flags(
    given=option_flags(Options, Use.ALIGNMENT, without=FROM_SPEAKER_FLAG),
    layout=option_flags(Layout),
    where=field_flags(Engine),
)
def align(
    file: Annotated[str, typer.Argument(help="An audio or video file; - is standard input.")],
    text_file: Annotated[Path, flag("What is said in it: plain text, SRT or VTT.")],
    *,
    formats: Formats = None,
    output_dir: OutputDir = None,
    overwrite: Overwrite = False,
    given: Given,
    speaker: Speaker = None,
    layout: Given,
    where: Given,
) -> None:
    """Time the words of a known text, or retime subtitles. All formats but text hold the times."""
    text = read_text_file(text_file, "text")
    if Path(file).is_dir():
        raise OptionError(f"{file} is a directory; a text is aligned with one recording.")
    options, arguments = _request(given, speaker or ())
    read_reference(text, with_speakers=options.speakers == "text")
    engine = Engine(**where)
    engine.check(options, aligns=True)

    batch = Batch(
        [file],
        formats or ["text"],
        Layout.parse(layout),
        output_dir,
        skip_existing=False,
        overwrite=overwrite,
    )
    for target in batch.targets(batch.inputs[0]).values():
        if target.exists() and target.samefile(text_file):
            raise OptionError(f"The result would be written over the text, {text_file}.")
    raise typer.Exit(int(batch.run(*engine.start("align", arguments | {"text": text}))))


def _request(given: Given, speakers: Sequence[str]) -> tuple[Options, Given]:
    """The options, and the arguments that ask a transcriber or a server for them."""
    known = list(map(_known_speaker, speakers))
    options = Options.parse(given | {"known_speaker_names": [name for name, _ in known]})
    clips = [clip for _, clip in known]
    return options, options.model_dump(exclude_defaults=True) | {REFERENCES: clips}


def _known_speaker(given: str) -> tuple[str, str]:
    name, _, clip = given.partition("=")
    path = Path(clip).expanduser()
    if not clip or not path.is_file():
        raise OptionError(f"--speaker must be a name, =, and a file that exists, not {given!r}.")
    return name, str(path)
