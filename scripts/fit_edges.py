"""Fit the scorers that place word edges, and judge them on speakers outside the fit.

    .venv/bin/python scripts/fit_edges.py TRAIN.jsonl --judge TIMED.jsonl ...

A manifest has a JSON object on each line, with `audio`, `text` and, in those to judge by, `words`
(each with `word`, `start` and `end`). The training set needs no times: it is model-labelled here,
by forced alignment with CMU's PocketSphinx. docs/accuracy.md names and credits the data.
"""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import soxr
from pocketsphinx import Decoder

from wordspan.arrays import Floats
from wordspan.audio.source import open_recording
from wordspan.audio.windows import Window
from wordspan.backends.machine import usable_cores
from wordspan.inference.model import Model
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare
from wordspan.options import Options
from wordspan.words.refine import (
    LETTERS,
    SCORERS_PATH,
    EdgeFeatures,
    Energy,
    Scorer,
    Side,
    acoustic_features,
    edge_features,
    refine,
)
from wordspan.words.word import TimedWord, group

MODELS = ("granite-5-ctc", "parakeet-tdt-0-6b-v3", "whisper-small")
RATE, STEP = 16_000, 160
SIDES: tuple[Side, ...] = ("start", "end")
HIDDEN, EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 32, 12, 128, 0.01, 0.05
CONDITIONS = 6  # The clean recording, and copies with noise, echo or a narrow band.
LABEL_SPREAD_STEPS = 1.0
LETTERS_UNKNOWN = 0.2  # So that the scorer also works for other scripts.

Timed = tuple[str, float, float]


@dataclass(frozen=True)
class Clip:
    samples: Floats
    words: Sequence[TimedWord]
    truth: dict[int, tuple[float, float]]
    """Start and end in steps, by the index of each word that was recognised rightly."""


def read_clips(manifest: Path, model: Model) -> Iterator[Clip]:
    for row in map(json.loads, manifest.read_text("utf-8").splitlines()):
        with open_recording(manifest.parent / row["audio"]) as recording:
            mono = np.concatenate(list(recording.blocks)).mean(axis=1)
            samples = soxr.resample(mono, recording.sample_rate, RATE)
        if len(samples) > model.spec.window_samples:
            continue
        timed = (
            [tuple(w.values()) for w in row["words"]]
            if "words" in row
            else align(samples, row["text"])
        )
        (result,) = model.recognize([Window(0, samples)], Options(language="en"))
        _, words = group(result.tokens)
        texts = [
            [re.sub(r"\W", "", t.lower()) for t in ts]
            for ts in ([w.text for w in words], [t[0] for t in timed])
        ]
        blocks = SequenceMatcher(None, *texts, autojunk=False).get_matching_blocks()
        pairs = [(i + k, timed[j + k]) for i, j, size in blocks for k in range(size)]
        if pairs:
            yield Clip(
                samples, words, {i: (100 * start, 100 * end) for i, (_, start, end) in pairs}
            )


def align(samples: Floats, text: str) -> list[Timed]:
    """Nothing, if the aligner lacks one of the words."""
    aligner = Decoder(lm=None, bestpath=False, loglevel="FATAL")
    if not all(map(aligner.lookup_word, text.lower().split())):
        return []
    aligner.set_align_text(text.lower())
    aligner.start_utt()
    aligner.process_raw((samples.clip(-1, 1) * 32767).astype("<i2").tobytes(), full_utt=True)
    aligner.end_utt()
    # Its frames are 25.6 ms long, and numbered by where they begin.
    return [
        (
            segment.word.partition("(")[0],
            segment.start_frame / 100 + 0.008,
            segment.end_frame / 100 + 0.018,
        )
        for segment in aligner.seg() or ()
        if segment.word[0] not in "<["
    ]


def degrade(samples: Floats, rng: np.random.Generator) -> Floats:
    size = 1 << (len(samples) + RATE).bit_length()
    hz, spectrum = np.fft.rfftfreq(size, 1 / RATE), np.fft.rfft(samples, size)
    if rng.random() < 0.4:
        echo = rng.normal(size=RATE // 2) * np.exp(
            -np.arange(RATE // 2) / RATE * rng.uniform(12, 40)
        )
        echo *= rng.uniform(0.2, 1) / np.linalg.norm(echo)
        spectrum *= 1 + np.fft.rfft(echo, size)
    spectrum *= (1 + hz / 1000) ** rng.uniform(-1, 1)
    noise = np.fft.rfft(rng.normal(size=size)) * (1 + hz / 100) ** rng.uniform(-1, 0)
    gain = np.linalg.norm(spectrum) / np.linalg.norm(noise) * 10 ** (-rng.uniform(5, 45) / 20)
    spectrum += gain * noise
    if rng.random() < 0.25:
        spectrum *= (hz > 250) & (hz < 3700)
    return np.fft.irfft(spectrum)[: len(samples)].astype(np.float32)


def examples(
    clips: Sequence[Clip], rng: np.random.Generator
) -> dict[Side, tuple[EdgeFeatures, Floats, Floats]]:
    """For each side: the edges' features, the acoustic ones that they index, and the targets."""
    acoustics, rows, offset = [], {side: [] for side in SIDES}, 0
    for condition in range(CONDITIONS):
        for clip in clips:
            energy = Energy.of(degrade(clip.samples, rng) if condition else clip.samples, RATE)
            acoustics.append(acoustic_features(energy))
            known, truth = list(clip.truth), np.array(list(clip.truth.values()))
            for side, edges in zip(SIDES, truth.T, strict=True):
                c = edge_features(clip.words, energy, side)
                distance = np.abs(c.steps[known] - edges[:, None]) + 1e3 * ~c.possible[known]
                target = np.exp(
                    (distance.min(axis=1, keepdims=True) - distance) / LABEL_SPREAD_STEPS
                )
                fields = c.steps + offset, c.possible, c.position, c.word
                rows[side].append(
                    [*(f[known] for f in fields), target / target.sum(axis=1, keepdims=True)]
                )
            offset += len(acoustics[-1])
    joined = {
        side: [np.concatenate(column) for column in zip(*rows[side], strict=True)] for side in SIDES
    }
    acoustic = np.concatenate(acoustics)
    return {
        side: (EdgeFeatures(*columns[:4]), acoustic, columns[4].astype(np.float32))
        for side, columns in joined.items()
    }


def gradients(
    scorer: Scorer, edges: EdgeFeatures, acoustic: Floats, target: Floats
) -> dict[str, Floats]:
    """Of the cross-entropy. `acoustic` has a row for each candidate."""
    hidden = scorer.hidden(edges, acoustic)
    by_score = (scorer.probabilities(hidden, edges) - target) / len(target)
    by_hidden = by_score[..., None] * scorer.out * (hidden > 0)
    flat = by_hidden.reshape(-1, HIDDEN)
    return {
        "acoustic": acoustic.T @ flat,
        "position": edges.position.reshape(len(flat), -1).T @ flat,
        "word": edges.word.T @ by_hidden.sum(axis=1),
        "bias": flat.sum(axis=0),
        "out": by_score.ravel() @ hidden.reshape(-1, HIDDEN),
    }


def fit(edges: EdgeFeatures, acoustic: Floats, target: Floats, rng: np.random.Generator) -> Scorer:
    """AdamW, with a learning rate that falls to zero."""
    widths = acoustic.shape[1], edges.position.shape[2], edges.word.shape[1]
    shapes = [*((width, HIDDEN) for width in widths), HIDDEN, HIDDEN]
    scorer = Scorer(*(rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes))
    moments = {name: np.zeros((2, *values.shape)) for name, values in vars(scorer).items()}
    updates = EPOCHS * len(target) // BATCH
    for update in range(1, updates + 1):
        batch = rng.integers(len(target), size=BATCH)
        some = EdgeFeatures(*(field[batch] for field in vars(edges).values()))
        some.word[rng.random(BATCH) < LETTERS_UNKNOWN, -2 * len(LETTERS) :] = 0
        rows = np.arange(some.steps.size).reshape(some.steps.shape)
        found = gradients(
            scorer, replace(some, steps=rows), acoustic[some.steps.ravel()], target[batch]
        )
        for name, values in vars(scorer).items():
            mean, square = moments[name]
            mean += 0.1 * (found[name] - mean)
            square += 0.01 * (found[name] ** 2 - square)
            step = mean / (1 - 0.9**update) / (np.sqrt(square / (1 - 0.99**update)) + 1e-8)
            values -= LEARNING_RATE * (1 - update / updates) * (step + WEIGHT_DECAY * values)
    return Scorer(*(values.round(3) for values in vars(scorer).values()))


def error_ms(clips: Sequence[Clip], scorers: dict[Side, Scorer] | None) -> float:
    errors = []
    for clip in clips:
        words = (
            refine(clip.words, Energy.of(clip.samples, RATE), scorers) if scorers else clip.words
        )
        errors += [
            np.array([words[i].start, words[i].end]) / STEP - t for i, t in clip.truth.items()
        ]
    return 10 * float(np.abs(errors).mean())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("train", type=Path)
    parser.add_argument("--judge", type=Path, nargs="*", default=[])
    parser.add_argument("--model", nargs="+", default=MODELS, help="The others' fits are kept.")
    args, fitted = parser.parse_args(), json.loads(SCORERS_PATH.read_bytes())
    for name in args.model:
        model, rng = Model(prepare(LoadOptions(name)), usable_cores()), np.random.default_rng(0)
        sets = {path: list(read_clips(path, model)) for path in (args.train, *args.judge)}
        scorers = {side: fit(*data, rng) for side, data in examples(sets[args.train], rng).items()}
        for path, clips in sets.items():
            words = sum(len(clip.truth) for clip in clips)
            errors = (
                f"{error_ms(clips, None):.1f} ms at frames, {error_ms(clips, scorers):.1f} refined"
            )
            print(f"{name} on {path.parent.name}, {words} words: {errors}", flush=True)
        fitted[model.spec.traits.edge_scorers] = {
            side: {
                key: values.astype(float).round(3).tolist() for key, values in vars(scorer).items()
            }
            for side, scorer in scorers.items()
        }
    SCORERS_PATH.write_text(json.dumps(fitted, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
