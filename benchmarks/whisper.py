"""Whisper against faster-whisper, in int8 and greedy, on the same checkpoint and in one run.

    python benchmarks/whisper.py --letters A.jsonl --spans B.jsonl --speed talk.mp3
    python benchmarks/whisper.py --routing A.jsonl C.jsonl --speed talk.mp3

Use the Python of `.venv-reference`. A manifest has a JSON object on each line: `audio`, `text`,
`language` and perhaps `words`. Nothing else should run meanwhile. Linux only.
"""

import argparse
import json
import multiprocessing
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np
from live import read_audio
from machine import peak_memory_mb, processor
from peers import converted_whisper, faster_whisper_model
from rapidfuzz.distance import Levenshtein
from scoring import BASIC, accuracy
from speed import SAMPLE_RATE, running_server, sndfile

import wordspan
from wordspan.arrays import Floats
from wordspan.bundles.source import catalogue
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare
from wordspan.options import DEFAULT_MODEL

Transcribe = Callable[[Floats, str], wordspan.Transcript]
ROUTING_ROUNDS = 12

load = cache(wordspan.load)


def ours(model: str, samples: Floats, language: str) -> dict:
    return load(model).transcribe(samples, sample_rate=SAMPLE_RATE, language=language).to_dict()


def theirs(folder: Path, samples: Floats, language: str) -> dict:
    greedy = {"beam_size": 1, "temperature": 0, "word_timestamps": True}
    segments, _ = faster_whisper_model(folder).transcribe(samples, language=language, **greedy)
    said = [word for segment in segments for word in segment.words]
    words = [{"word": w.word.strip(), "start": float(w.start), "end": float(w.end)} for w in said]
    return {"words": [word for word in words if word["word"]]}


def read_manifest(path: Path) -> list[dict]:
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return [row | {"audio": path.parent / row["audio"]} for row in rows]


def letters_wrong(rows: Sequence[dict], transcribe: Transcribe) -> str:
    errors = letters = 0
    for row in rows:
        texts = row["text"], transcribe(read_audio(row["audio"]), row["language"]).text
        said, heard = ("".join(BASIC(text).split()) for text in texts)
        errors, letters = errors + Levenshtein.distance(said, heard), letters + len(said)
    return f"{errors / letters:.1%} of {letters} letters are wrong"


def span_error(rows: Sequence[dict], transcribe: Transcribe) -> str:
    answers = [transcribe(read_audio(row["audio"]), row["language"]) for row in rows]
    return f"word boundaries are {accuracy(rows, answers).boundary_ms:.0f} ms out"


def speed(path: Path, transcribe: Transcribe) -> str:
    samples = read_audio(path)
    transcribe(samples[: 10 * SAMPLE_RATE], "en")
    started = time.perf_counter()
    words = len(transcribe(samples, "en").words)
    times = len(samples) / SAMPLE_RATE / (time.perf_counter() - started)
    return f"{times:.2f} times real time, {words} words"


def compare(model: str, measures: Sequence[Callable[[Transcribe], str]]) -> None:
    """Each has a process of its own, whose peak memory counts the weights that it has mapped."""
    manifest, spawn = catalogue()[model], multiprocessing.get_context("spawn")
    print(f"{prepare(LoadOptions(model))}; {processor()}")
    folder = converted_whisper(manifest.source, manifest.revision)
    for name, run in (
        ("Wordspan", partial(ours, model)),
        ("faster-whisper", partial(theirs, folder)),
    ):
        with ProcessPoolExecutor(1, spawn) as process:

            def transcribe(*given: object, run=run, process=process) -> wordspan.Transcript:
                return wordspan.Transcript.from_dict(process.submit(run, *given).result())

            for measure in measures:
                print(f"  {name:16}{measure(transcribe)}", flush=True)
            print(f"  {name:16}{peak_memory_mb(process.submit(os.getpid).result()):.0f} MB at most")


def show_choices(server, manifest: Path) -> None:
    rows = read_manifest(manifest)
    answers = [server.transcribe(row["audio"].read_bytes()) for row in rows]
    pairs = [(r["language"], a["language"]) for r, a in zip(rows, answers, strict=True)]
    wrong = [f"{said} as {found}" for said, found in pairs if said != found]
    print(f"{manifest.parent.name}: {Counter(a['model'] for a in answers)}; wrong: {wrong}")


def show_cost_of_choosing(server, talk: Path) -> None:
    def time_s(audio: bytes, **options: str) -> float:
        started = time.perf_counter()
        assert server.transcribe(audio, **options)["model"] == DEFAULT_MODEL
        return time.perf_counter() - started

    samples, length = read_audio(talk), 30 * SAMPLE_RATE
    clips = [sndfile(samples[turn * length :][:length]) for turn in range(ROUTING_ROUNDS)]
    added = [time_s(clip) / time_s(clip, model=DEFAULT_MODEL) - 1 for clip in clips]
    print(f"Choosing adds {median(added):.0%} to 30 s of English: {np.round(sorted(added), 2)}")


def routing(model: str, manifests: Sequence[Path], talk: Path | None) -> None:
    with running_server("--model", DEFAULT_MODEL, "--model", model) as server:
        server.wait_for_all_workers()
        for manifest in manifests:
            show_choices(server, manifest)
        if talk:
            show_cost_of_choosing(server, talk)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-small")
    parser.add_argument("--letters", type=Path, help="A manifest. Each is told its language.")
    parser.add_argument("--spans", type=Path, help="A manifest with word times.")
    parser.add_argument("--speed", type=Path, help="A long recording in English.")
    parser.add_argument("--routing", type=Path, nargs="*", help="Manifests, served beside Granite.")
    args = parser.parse_args()
    if args.routing is not None:
        return routing(args.model, args.routing, args.speed)
    measures = [partial(speed, args.speed)] if args.speed else []
    for measure, manifest in (letters_wrong, args.letters), (span_error, args.spans):
        measures += [partial(measure, read_manifest(manifest))] if manifest else []
    return compare(args.model, measures)


if __name__ == "__main__":
    main()
