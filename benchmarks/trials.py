"""The inputs of the ablation: a manifest's recordings, and clips that are made from them.

Whole sentences never set off the repairs for seams, tight cuts, lone words and tones. These do.
"""

import json
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise
from pathlib import Path
from typing import Any

import soundfile

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import sounds
from wordspan.pipeline.live.stream import WINDOW_S

Row = Mapping[str, Any]

WORDS_PER_SET, PHRASES_PER_SET, PHRASE_WORDS = 60, 80, range(2, 9)
LONG_PER_SET = 24
MIN_WORD_S = 0.2  # A shorter word is mostly its neighbours' sounds, and nobody says it alone.
TONES, SOUNDS_PER_KIND = "tones", 6
FIRST_SOUND_SEED = 10_000  # Past those of the tests, on which the thresholds were set.
CLOSING_MARKS = tuple(".?!。？！؟")


class Group(Enum):
    RECORDINGS = "Recordings"
    NAMED = "With `language`"
    SEAMS = "Short windows"
    PHRASES = "Cut phrases"
    WORDS = "Lone words"
    SOUNDS = "Tones"


@dataclass(frozen=True)
class Trial:
    group: Group
    source: str
    """The name of its manifest's folder."""
    row: Row
    """What was said, in a manifest's terms."""
    request: Mapping[str, Any]
    """The arguments of `transcribe`."""
    has_marks: bool = False
    """Whether its reference has punctuation and capitals."""


def recordings(manifest: Path) -> list[Trial]:
    """Those that have a reference, with default options."""
    lines = manifest.read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines if line]
    rows = [row for row in rows if row.get("text")]
    has_marks = 2 * sum(row["text"].endswith(CLOSING_MARKS) for row in rows) > len(rows)
    folder = manifest.resolve().parent
    return [
        Trial(Group.RECORDINGS, folder.name, row, {"audio": folder / row["audio"]}, has_marks)
        for row in rows
    ]


def with_language(trial: Trial) -> Trial:
    request = {**trial.request, "language": trial.row["language"]}
    return replace(trial, group=Group.NAMED, request=request)


def in_short_windows(whole: Sequence[Trial], seed: int) -> list[Trial]:
    """Recordings that fit one window, to be cut as a live stream's turns are."""
    long = [trial for trial in whole if WINDOW_S < trial.row["duration"] <= 30]
    chosen = random.Random(seed).sample(long, min(LONG_PER_SET, len(long)))
    return [replace(trial, group=Group.SEAMS, has_marks=True) for trial in chosen]


def lone_words(whole: Sequence[Trial], seed: int) -> list[Trial]:
    """With their language named, as a telephone menu would send them."""
    runs = []
    for trial, words in _runs(whole, [1]):
        if words[0]["end"] - words[0]["start"] >= MIN_WORD_S:
            runs.append((trial, words))
    chosen = random.Random(seed).sample(runs, min(WORDS_PER_SET, len(runs)))
    return [replace(with_language(_cut(*run)), group=Group.WORDS) for run in chosen]


def phrases(whole: Sequence[Trial], seed: int) -> list[Trial]:
    runs = list(_runs(whole, PHRASE_WORDS))
    chosen = random.Random(seed).sample(runs, min(PHRASES_PER_SET, len(runs)))
    return [_cut(*run) for run in chosen]


def tones(seed: int) -> Iterator[Trial]:
    """Any word in these is an error."""
    first = FIRST_SOUND_SEED + seed * SOUNDS_PER_KIND
    for kind in sounds.KINDS:
        for own_seed in range(first, first + SOUNDS_PER_KIND):
            request = {"audio": sounds.sound(kind, own_seed), "sample_rate": sounds.RATE}
            yield Trial(Group.SOUNDS, TONES, {"text": "", "language": "und"}, request)


def _runs(whole: Sequence[Trial], lengths: Sequence[int]) -> Iterator[tuple[Trial, list[Row]]]:
    """Each run of timed words over which nobody else speaks."""
    for trial in whole:
        words = trial.row.get("words", [])
        for length in lengths:
            for first in range(len(words) - length + 1):
                with_neighbours = words[max(first - 1, 0) : first + length + 1]
                if all(a["end"] <= b["start"] for a, b in pairwise(with_neighbours)):
                    yield trial, words[first : first + length]


def _cut(trial: Trial, words: Sequence[Row]) -> Trial:
    """From the first word's start to the last one's end, with no margin."""
    samples, rate = soundfile.read(trial.request["audio"], dtype="float32")
    clip = samples[round(words[0]["start"] * rate) : round(words[-1]["end"] * rate)]
    row = {key: trial.row[key] for key in ("language", "normaliser") if key in trial.row}
    row["text"] = " ".join(word["word"] for word in words)
    return Trial(Group.PHRASES, trial.source, row, {"audio": clip, "sample_rate": rate})
