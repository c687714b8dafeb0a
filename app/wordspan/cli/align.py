"""`wordspan align`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordspan.aligner import check_can_align
from wordspan.bundles.source import locate
from wordspan.cli import common
from wordspan.cli.output import Format, OutputDir, OutputFormat, output_paths, write_each
from wordspan.errors import OptionError
from wordspan.options import parse_options
from wordspan.settings import read_settings
from wordspan.transcriber import load
from wordspan.words.alignment.script import MAX_TEXT_CHARS, tidy_text


def align(
    file: Annotated[str, typer.Argument(help="An audio or video file; - is standard input.")],
    text_file: Annotated[Path, typer.Option(help="What is said in it, in UTF-8.")],
    output_format: OutputFormat = Format.text,
    output_dir: OutputDir = None,
    model: common.ModelFlag = None,
    language: common.Language = None,
    spans: common.Spans = "refined",
    runtime: common.Runtime = None,
    precision: common.Precision = None,
    compute_units: common.ComputeUnits = None,
    threads: common.Threads = None,
) -> None:
    """Time the words of a known text. The json, srt and vtt formats hold the times."""
    text = tidy_text(_read(text_file))
    settings = read_settings(
        runtime=runtime, precision=precision, compute_units=compute_units, threads=threads
    )
    choice = settings.choice(model or settings.model[0])
    manifest = locate(choice.model).manifest
    check_can_align(choice.model, manifest)
    options = parse_options(manifest.languages, language, spans)
    [target] = output_paths([file], output_dir, output_format)
    if target and target.exists() and target.samefile(text_file):
        raise OptionError(f"The result would be written over the text, {text_file}.")
    transcriber = load(**vars(choice), threads=settings.threads)
    work = partial(transcriber.align, text=text, language=options.language, spans=options.spans)
    write_each(work, [file], [target], output_format)


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_TEXT_CHARS + 1)
    except OSError as error:
        raise OptionError(f"Can't read {path}: {error.strerror}.", "text") from error
    except UnicodeDecodeError as error:
        raise OptionError(f"{path} is not UTF-8 text; save it as UTF-8.", "text") from error
