"""Working through files, and writing a transcript for each."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from tqdm import tqdm

from wordspan.cli.common import print_error, printable
from wordspan.errors import OptionError, WordspanError
from wordspan.options import one_of
from wordspan.words.transcript import Transcript
from wordspan.words.writers import SUFFIXES, WRITERS

STDIN = "-"
BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s [{elapsed}<{remaining}]"
LONG_FILE_S = 60

Work = Callable[..., Transcript]
"""`Transcriber.transcribe` or `align`, with all but the audio and `progress` given."""


OutputFormat = Annotated[str, typer.Option("--format", help=f"One of: {', '.join(WRITERS)}.")]
OutputDir = Annotated[Path | None, typer.Option(help="Write a file for each input.")]


def write_each(
    work: Work, files: Sequence[str], targets: Sequence[Path | None], form: str
) -> NoReturn:
    """A file that fails is one line on standard error, and the others are still done."""
    failed = False
    for file, target in zip(files, targets, strict=True):
        try:
            transcript = _with_progress(work, file)
            _write(WRITERS[form](transcript), target)
        except BrokenPipeError:
            raise
        except (WordspanError, OSError) as error:
            print_error(f"{file}: {error}")
            failed = True
        else:
            for warning in transcript.warnings:
                print_error(f"{file}: warning: {warning}")
    raise typer.Exit(int(failed))


def output_paths(files: Sequence[str], folder: Path | None, form: str) -> Sequence[Path | None]:
    """`talk.m4a` gives `talk.srt`. Inputs that would share a name keep their own ending too."""
    suffix = SUFFIXES[one_of("--format", form, list(WRITERS))]
    if folder is None:
        return [None] * len(files)
    paths = [Path("stdin" if file == STDIN else file) for file in files]
    stems = [path.stem for path in paths]
    names = [path.stem if stems.count(path.stem) == 1 else path.name for path in paths]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise OptionError(f"Several inputs would be written to {clash}.{suffix} in {folder}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError(f"Can't make the folder {folder}: {error.strerror}.") from error
    return [folder / f"{name}.{suffix}" for name in names]


def _with_progress(work: Work, file: str) -> Transcript:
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
        return work(sys.stdin.buffer if file == STDIN else file, progress=show)
    finally:
        if bar is not None:
            bar.close()


def _write(text: str, target: Path | None) -> None:
    if target is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    else:
        target.write_text(text, "utf-8")
