"""`wordspan verify`."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from wordspan.audio import sample
from wordspan.backends.machine import usable_cores
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.source import is_in_catalogue
from wordspan.cli.model_flags import (
    ComputeUnits,
    ModelName,
    Precision,
    Runtime,
    Threads,
    load_options,
)
from wordspan.cli.report import Fact, measurements, print_facts, print_report
from wordspan.errors import AudioError, OptionError, WordspanError
from wordspan.inference.model import Model
from wordspan.loading.check import sample_options, word_errors
from wordspan.loading.prepare import prepare
from wordspan.loading.trials import SelfCheckError
from wordspan.options import DEFAULT_MODEL
from wordspan.pipeline.transcriber import Transcriber
from wordspan.text.decoding import read_text_file


@dataclass(frozen=True)
class Utterance:
    audio: Path
    text: str
    language: str | None = None


def verify(
    model: ModelName = DEFAULT_MODEL,
    corpus: Annotated[
        Path | None,
        typer.Option(help="JSON lines of `audio`, `text` and, if the model needs it, `language`."),
    ] = None,
    runtime: Runtime = None,
    precision: Precision = None,
    compute_units: ComputeUnits = None,
    threads: Threads = None,
    report: Annotated[
        bool, typer.Option("--report", help="Add the machine and each device, for a bug report.")
    ] = False,
) -> None:
    """Run a model on this machine, and check it against its manifest's word error rate."""
    wanted = load_options(model, runtime, precision, compute_units, threads)
    utterances = read_corpus(corpus) if corpus else [Utterance(sample.PATH, sample.TEXT)]
    try:
        bundle = prepare(wanted, check_again=True)
    except SelfCheckError as error:
        if report:
            print_report(error.trials, [("model", "failed on every device")])
        raise
    language = sample_options(bundle.spec).language
    if not corpus:
        utterances = [replace(utterances[0], language=language)]
    if not bundle.spec.traits.needs_language:
        utterances = [replace(utterance, language=None) for utterance in utterances]
    transcriber = Transcriber(Model(bundle, wanted.threads or usable_cores()))
    transcriber.transcribe(sample.PATH, language=language)  # The first run is the slowest.
    score = _score(transcriber, utterances)
    checks_wer = bool(corpus) or is_in_catalogue(bundle.manifest)
    facts = _facts(bundle, score, checks_wer)
    if report:
        print_report(bundle.trials, facts)
    else:
        print_facts([*facts, *measurements(bundle.trial)])
    _judge(bundle, score, checks_wer)


@dataclass
class Score:
    errors: int = 0
    words: int = 0
    recognized: int = 0
    audio_s: float = 0.0
    wall_s: float = 0.0

    @property
    def wer(self) -> float:
        return self.errors / max(self.words, 1)


def _facts(bundle: Bundle, score: Score, checks_wer: bool) -> list[Fact]:
    wer_max = bundle.manifest.success.wer_max
    limit = f"at most {wer_max:.2%}" if checks_wer else "not held: it may not know English"
    return [
        ("model", bundle.name),
        ("runtime", f"{bundle.runtime} in {bundle.precision}"),
        ("device", bundle.device),
        ("WER", f"{score.wer:.2%} of {score.words} words ({limit})"),
        ("speed", f"{score.audio_s / score.wall_s:.1f} times real time"),
    ]


def _judge(bundle: Bundle, score: Score, checks_wer: bool) -> None:
    success = bundle.manifest.success
    if bundle.fallbacks:
        raise WordspanError(f"These are the figures of a fallback. {bundle.fallbacks[0]}")
    if checks_wer and score.wer > success.wer_max:
        raise WordspanError(f"The WER is above success.wer_max, {success.wer_max:.2%}.")
    if score.recognized / score.wall_s < success.min_tok_per_s:
        raise WordspanError(f"Fewer words a second than min_tok_per_s, {success.min_tok_per_s}.")


def _score(transcriber: Transcriber, utterances: list[Utterance]) -> Score:
    score = Score()
    started = time.perf_counter()
    for utterance in tqdm(utterances, unit="file", leave=False, delay=2):
        try:
            transcript = transcriber.transcribe(utterance.audio, language=utterance.language)
        except AudioError as error:
            raise AudioError(f"{utterance.audio}: {error}") from error
        errors, words = word_errors(utterance.text, transcript.text)
        score.errors += errors
        score.words += words
        score.recognized += len(transcript.words)
        score.audio_s += transcript.duration
    score.wall_s = time.perf_counter() - started
    return score


def read_corpus(path: Path) -> list[Utterance]:
    """Paths are relative to the file. Blank lines, and rows that have no text, are passed over."""
    lines = read_text_file(path, "corpus").split("\n")
    rows = [_row(path, number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not any(row.text for row in rows):
        raise OptionError(f"{path} has no row with a `text` to compare against.", "corpus")
    return [row for row in rows if row.text]


def _row(path: Path, number: int, line: str) -> Utterance:
    try:
        row = json.loads(line)
        text = (row.get("text") or "").strip()
        language = str(row.get("language") or "")
        return Utterance(path.parent / row["audio"], text, language)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = f"{path}, line {number}: expected a JSON object with the strings audio and text."
        raise OptionError(message, "corpus") from error
