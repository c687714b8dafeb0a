"""`wordspan transcribe`."""

import json
import sys
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from tqdm import tqdm

from wordspan.bundles.source import locate
from wordspan.cli.common import ComputeUnits, Precision, Runtime, Threads, complain, printable
from wordspan.errors import OptionError, WordspanError
from wordspan.options import Options, parse_options
from wordspan.settings import read_settings
from wordspan.transcriber import Transcriber, load
from wordspan.words.subtitles import to_srt, to_vtt
from wordspan.words.transcript import Transcript

STDIN = "-"
BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s [{elapsed}<{remaining}]"
LONG_FILE_S = 60


class Format(StrEnum):
    text = "text"
    json = "json"
    srt = "srt"
    vtt = "vtt"


WRITERS: dict[Format, Callable[[Transcript], str]] = {
    Format.text: lambda transcript: transcript.text + "\n",
    Format.json: lambda transcript: json.dumps(transcript.to_dict(), ensure_ascii=False) + "\n",
    Format.srt: to_srt,
    Format.vtt: to_vtt,
}


def transcribe(
    files: Annotated[list[str], typer.Argument(help="Audio or video files; - is standard input.")],
    output_format: Annotated[Format, typer.Option("--format")] = Format.text,
    output_dir: Annotated[Path | None, typer.Option(help="Write a file for each input.")] = None,
    model: Annotated[str | None, typer.Option(help="A name, hub id or folder.")] = None,
    language: Annotated[str | None, typer.Option(help="ISO 639-1, such as en.")] = None,
    spans: Annotated[str, typer.Option(help="refined, or the encoder's frames.")] = "refined",
    channels: Annotated[str, typer.Option(help="mix, or split to hear each alone.")] = "mix",
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    threads: Threads = None,
) -> None:
    """Transcribe files, without a server."""
    settings = read_settings(
        runtime=runtime, precision=precision, compute_units=compute_units, threads=threads
    )
    choice = settings.choice(model or settings.model[0])
    # A wrong call is refused before any weights are downloaded or loaded.
    options = parse_options(locate(choice.model).manifest.languages, language, spans, channels)
    targets = _targets(files, output_dir, output_format)
    transcriber = load(**vars(choice), threads=settings.threads)
    failed = False
    for file, target in zip(files, targets, strict=True):
        try:
            transcript = _transcribe(transcriber, file, options)
            _write(WRITERS[output_format](transcript), target)
        except BrokenPipeError:
            raise
        except (WordspanError, OSError) as error:
            complain(f"{file}: {error}")
            failed = True
        else:
            for warning in transcript.warnings:
                complain(f"{file}: warning: {warning}")
    raise typer.Exit(int(failed))


def _targets(files: Sequence[str], folder: Path | None, form: Format) -> Sequence[Path | None]:
    """`talk.m4a` gives `talk.srt`. Inputs that would share a name keep their own ending too."""
    if folder is None:
        return [None] * len(files)
    paths = [Path("stdin" if file == STDIN else file) for file in files]
    stems = [path.stem for path in paths]
    names = [path.stem if stems.count(path.stem) == 1 else path.name for path in paths]
    suffix = "txt" if form is Format.text else form.value
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise OptionError(f"Several inputs would be written to {clash}.{suffix} in {folder}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError(f"Can't make the folder {folder}: {error.strerror}.") from error
    return [folder / f"{name}.{suffix}" for name in names]


def _transcribe(transcriber: Transcriber, file: str, options: Options) -> Transcript:
    bar: tqdm[NoReturn] | None = None

    def show(done_s: float, expected_s: float | None) -> None:
        nonlocal bar
        total_s = max(done_s, expected_s or 0)
        if bar is None and total_s > LONG_FILE_S:
            label = printable(Path(file).name)
            bar = tqdm(
                desc=label, total=total_s, initial=done_s, bar_format=BAR_FORMAT, leave=False
            )
        if bar is not None:
            bar.total = total_s
            bar.update(max(done_s - bar.n, 0))

    try:
        audio = sys.stdin.buffer if file == STDIN else file
        return transcriber.transcribe(audio, progress=show, **vars(options))
    finally:
        if bar is not None:
            bar.close()


def _write(text: str, target: Path | None) -> None:
    if target is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    else:
        target.write_text(text, "utf-8")
