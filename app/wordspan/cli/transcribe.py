"""`wordspan transcribe`."""

from functools import partial
from typing import Annotated

import typer

from wordspan.bundles.source import locate
from wordspan.cli.common import (
    ComputeUnits,
    Language,
    ModelFlag,
    Precision,
    Runtime,
    Spans,
    Threads,
)
from wordspan.cli.output import Format, OutputDir, OutputFormat, output_paths, write_each
from wordspan.options import parse_options
from wordspan.settings import read_settings
from wordspan.transcriber import load


def transcribe(
    files: Annotated[list[str], typer.Argument(help="Audio or video files; - is standard input.")],
    output_format: OutputFormat = Format.text,
    output_dir: OutputDir = None,
    model: ModelFlag = None,
    language: Language = None,
    spans: Spans = "refined",
    channels: Annotated[str, typer.Option(help="mix, or split to hear each alone.")] = "mix",
    keywords: Annotated[
        list[str] | None, typer.Option(help="A name or phrase to favour. Repeatable.")
    ] = None,
    punctuation: Annotated[bool, typer.Option(help="Write punctuation and capitals.")] = True,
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
    languages = locate(choice.model).manifest.languages
    options = parse_options(languages, language, spans, channels, keywords or (), punctuation)
    targets = output_paths(files, output_dir, output_format)
    transcriber = load(**vars(choice), threads=settings.threads)
    write_each(partial(transcriber.transcribe, **vars(options)), files, targets, output_format)
