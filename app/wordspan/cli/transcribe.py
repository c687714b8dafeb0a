"""`wordspan transcribe` and `wordspan align`. A wrong call is refused before any weights load."""

from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from wordspan.backends.machine import usable_cores
from wordspan.bundles.source import locate
from wordspan.cli.batch import Batch, Work
from wordspan.cli.common import (
    ComputeUnits,
    Precision,
    Runtime,
    SpeakerModel,
    Threads,
    load_options,
    refuse_flags,
)
from wordspan.errors import OptionError
from wordspan.formats.layout import Layout, parse_layout
from wordspan.formats.reference import read_reference
from wordspan.formats.registry import FORMATS
from wordspan.options import Options, parse_options
from wordspan.pipeline.alignment_sink import check_can_align
from wordspan.pipeline.cores import MAX_WORKERS
from wordspan.pipeline.speakers import REFERENCES
from wordspan.pipeline.transcriber import load_with
from wordspan.settings import read_settings
from wordspan.text.decoding import read_text_file

Flags = dict[str, Any]
MODEL_FLAGS = "runtime", "precision", "compute_units", "threads"


def flag(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text)


Formats = Annotated[list[str] | None, flag(f"{', '.join(FORMATS)}. Repeatable.", "--format")]
OutputDir = Annotated[Path | None, flag("Write files here, and mirror a folder's layout.")]
ModelFlag = Annotated[str | None, flag("A name, hub id or folder.")]
Language = Annotated[str | None, flag("ISO 639-1, such as en.")]
Spans = Annotated[str, flag("refined, or the encoder's frames.")]
Track = Annotated[str | None, flag("An audio track's number, from 0, or language.")]
StartS = Annotated[float | None, flag("Where to start. Times still count from the file's start.")]
EndS = Annotated[float | None, flag("Where to stop.")]
Speakers = Annotated[str | None, flag("Say who spoke: auto, a count, or a range such as 2-4.")]
Speaker = Annotated[list[str] | None, flag("A known voice, as NAME=clip.wav. Repeatable.")]
LineWidth = Annotated[int | None, flag("Characters in a subtitle's line: 42, or 16 in Japanese.")]
Lines = Annotated[int, flag("Lines in a subtitle.")]
MaxCueS = Annotated[float, flag("The longest that a subtitle stays.")]
MaxCps = Annotated[float, flag("The reading speed to stay under, in characters a second.")]
Highlight = Annotated[bool, flag("Mark each word of a subtitle as it is spoken.")]
Server = Annotated[list[str] | None, flag("Send the work to a running server. Repeatable.")]


def transcribe(
    files: Annotated[list[str], typer.Argument(help="Files or folders; - is standard input.")],
    formats: Formats = None,
    output_dir: OutputDir = None,
    skip_existing: Annotated[bool, flag("Keep results that exist.", "--skip-existing")] = False,
    model: ModelFlag = None,
    language: Language = None,
    spans: Spans = "refined",
    channels: Annotated[str, flag("mix, or split to take each alone.")] = "mix",
    keywords: Annotated[list[str] | None, flag("A name or phrase to favour. Repeatable.")] = None,
    keywords_file: Annotated[Path | None, flag("More, one a line, in UTF-8.")] = None,
    punctuation: Annotated[bool, flag("Write punctuation and capitals.")] = True,
    numbers: Annotated[str, flag("spoken, as the model writes them, or digits.")] = "spoken",
    fillers: Annotated[bool, flag('Keep "um" and its like.')] = True,
    track: Track = None,
    start_s: StartS = None,
    end_s: EndS = None,
    speakers: Speakers = None,
    speaker: Speaker = None,
    line_width: LineWidth = None,
    lines: Lines = Layout.lines,
    max_cue_s: MaxCueS = Layout.max_cue_s,
    max_cps: MaxCps = Layout.max_cps,
    highlight: Highlight = False,
    server: Server = None,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    threads: Threads = None,
    speaker_model: SpeakerModel = None,
) -> None:
    """Transcribe files, or folders of them."""
    listed = read_text_file(keywords_file, "keywords").splitlines() if keywords_file else []
    flags = locals() | {"keywords": [*(keywords or ()), *listed]}
    options = _options(flags)
    batch = Batch(
        files, formats or ["text"], _layout(flags), output_dir, skip_existing=skip_existing
    )
    batch.run(*_work("transcribe", options, flags))


def align(
    file: Annotated[str, typer.Argument(help="An audio or video file; - is standard input.")],
    text_file: Annotated[Path, flag("What is said in it, in UTF-8: plain, SRT or VTT.")],
    formats: Formats = None,
    output_dir: OutputDir = None,
    model: ModelFlag = None,
    language: Language = None,
    spans: Spans = "refined",
    track: Track = None,
    start_s: StartS = None,
    end_s: EndS = None,
    speakers: Speakers = None,
    speaker: Speaker = None,
    line_width: LineWidth = None,
    lines: Lines = Layout.lines,
    max_cue_s: MaxCueS = Layout.max_cue_s,
    max_cps: MaxCps = Layout.max_cps,
    highlight: Highlight = False,
    server: Server = None,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    threads: Threads = None,
    speaker_model: SpeakerModel = None,
) -> None:
    """Time the words of a known text, or retime subtitles. All formats but text hold the times."""
    flags = dict(locals())
    read_reference(text := read_text_file(text_file, "text"))
    if Path(file).is_dir():
        raise OptionError(f"{file} is a directory; a text is aligned with one recording.")
    options = _options(flags | {"text": text}) | {"text": text}
    batch = Batch([file], formats or ["text"], _layout(flags), output_dir, skip_existing=False)
    if any(
        path.exists() and path.samefile(text_file)
        for path in batch.targets(batch.inputs[0]).values()
    ):
        raise OptionError(f"The result would be written over the text, {text_file}.")
    batch.run(*_work("align", options, flags))


def _options(flags: Flags) -> Flags:
    """Those of the request, checked as far as they can be here."""
    known = [_known_speaker(given) for given in flags["speaker"] or ()]
    options = {field.name: flags[field.name] for field in fields(Options) if field.name in flags}
    options["known_speaker_names"] = [name for name, _ in known]
    if flags["server"]:
        parse_options((), **{name: v for name, v in options.items() if name != "language"})
    else:
        model = load_options(flags["model"] or None, *map(flags.get, MODEL_FLAGS)).model
        spec = locate(model).manifest.spec
        parsed = parse_options(spec.languages, **options)
        if "text" in flags:
            check_can_align(model, spec, parsed)
    return options | {REFERENCES: [clip for _, clip in known]}


def _known_speaker(given: str) -> tuple[str, str]:
    name, _, clip = given.partition("=")
    if not clip or not (path := Path(clip).expanduser()).is_file():
        raise OptionError(f"--speaker must be a name, =, and a file that exists, not {given!r}.")
    return name, str(path)


def _layout(flags: Flags) -> Layout:
    return parse_layout(*(flags[field.name] for field in fields(Layout)))


def _work(method: str, options: Flags, flags: Flags) -> tuple[Work, int]:
    """And how many files it takes to keep it busy."""
    settings = read_settings(speaker_model=flags["speaker_model"])
    if urls := flags["server"]:
        from wordspan.cli.remote import FILES_PER_SERVER, Servers  # Slow to import.

        local = {name: flags[name] for name in (*MODEL_FLAGS, "speaker_model")}
        refuse_flags("with --server, which has its own settings", **local)
        servers = Servers(urls, settings.api_key.get_secret_value() if settings.api_key else None)
        work = partial(servers.send, method, options | {"model": flags["model"]})
        return work, FILES_PER_SERVER * len(urls)
    wanted = load_options(flags["model"] or None, *map(flags.get, MODEL_FLAGS))
    transcriber = load_with(wanted, settings.speaker_model)
    return partial(getattr(transcriber, method), **options), min(usable_cores(), MAX_WORKERS) + 1
