"""`wordspan transcribe` and `wordspan align`. A wrong call is refused before any weights load."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wordspan.bundles.source import locate
from wordspan.cli.common import ComputeUnits, Precision, Runtime, Threads, load_options
from wordspan.cli.output import OutputDir, OutputFormat, output_paths, write_each
from wordspan.errors import OptionError
from wordspan.options import parse_options
from wordspan.pipeline.alignment_sink import check_can_align
from wordspan.pipeline.transcriber import load_with
from wordspan.words.alignment.reference import MAX_TEXT_CHARS, normalize_text

ModelFlag = Annotated[str | None, typer.Option(help="A name, hub id or folder.")]
Language = Annotated[str | None, typer.Option(help="ISO 639-1, such as en.")]
Keywords = Annotated[list[str] | None, typer.Option(help="A name or phrase to favour. Repeatable.")]
Spans = Annotated[str, typer.Option(help="refined, or the encoder's frames.")]
Track = Annotated[str | None, typer.Option(help="An audio track's number, from 0, or language.")]


def transcribe(
    files: Annotated[list[str], typer.Argument(help="Audio or video files; - is standard input.")],
    output_format: OutputFormat = "text",
    output_dir: OutputDir = None,
    model: ModelFlag = None,
    language: Language = None,
    spans: Spans = "refined",
    channels: Annotated[str, typer.Option(help="mix, or split to take each alone.")] = "mix",
    keywords: Keywords = None,
    keywords_file: Annotated[Path | None, typer.Option(help="More, one a line, in UTF-8.")] = None,
    punctuation: Annotated[bool, typer.Option(help="Write punctuation and capitals.")] = True,
    track: Track = None,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    threads: Threads = None,
) -> None:
    """Transcribe files, without a server."""
    wanted = load_options(model or None, runtime, precision, compute_units, threads)
    languages = locate(wanted.model).manifest.spec.languages
    listed = _read(keywords_file, "keywords").splitlines() if keywords_file else []
    flags = language, spans, channels, [*(keywords or ()), *listed], punctuation, track
    options = parse_options(languages, *flags)
    targets = output_paths(files, output_dir, output_format)
    transcriber = load_with(wanted)
    given = {name: value for name, value in vars(options).items() if name != "languages"}
    write_each(partial(transcriber.transcribe, **given), files, targets, output_format)


def align(
    file: Annotated[str, typer.Argument(help="An audio or video file; - is standard input.")],
    text_file: Annotated[Path, typer.Option(help="What is said in it, in UTF-8.")],
    output_format: OutputFormat = "text",
    output_dir: OutputDir = None,
    model: ModelFlag = None,
    language: Language = None,
    spans: Spans = "refined",
    track: Track = None,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    threads: Threads = None,
) -> None:
    """Time the words of a known text. The json, srt and vtt formats hold the times."""
    text = normalize_text(_read(text_file, "text"))
    wanted = load_options(model or None, runtime, precision, compute_units, threads)
    spec = locate(wanted.model).manifest.spec
    check_can_align(wanted.model, spec)
    options = parse_options(spec.languages, language, spans, track=track)
    [target] = output_paths([file], output_dir, output_format)
    if target and target.exists() and target.samefile(text_file):
        raise OptionError(f"The result would be written over the text, {text_file}.")
    transcriber = load_with(wanted)
    given = {name: getattr(options, name) for name in ("language", "spans", "track")}
    write_each(partial(transcriber.align, text=text, **given), [file], [target], output_format)


def _read(path: Path, option: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_CHARS + 1)
    except OSError as error:
        raise OptionError(f"Can't read {path}: {error.strerror}.", option) from error
    except UnicodeDecodeError as error:
        raise OptionError(f"{path} is not UTF-8 text; save it as UTF-8.", option) from error
    if "\0" in text:  # As UTF-16 has between its letters.
        raise OptionError(f"{path} holds NUL characters; save it as plain UTF-8.", option)
    return text
