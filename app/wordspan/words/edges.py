"""What is known about each moment at which a word might start or end.

A model marks a word with a few 80 ms frames somewhere inside it. The true edge is one of the 10 ms
steps nearby, and these are the clues to which: the sound on either side of the step, how far it is
from the frames of this word and its neighbour, and the letters that meet there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.words.grouping import Heard

Side = Literal["start", "end"]

BAND_EDGES_HZ = (60, 300, 600, 1000, 1600, 2500, 3800, 5500, 7600)
# The candidates, in steps outward from the word's frames.
REACH = np.arange(-28, 52)
# The spans before and after a step, in steps, over which the bands and their total are averaged.
BAND_SPANS = ((-7, -3), (-3, -1), (-1, 0), (0, 1), (1, 3), (3, 7))
TOTAL_SPANS = ((-20, -7), *BAND_SPANS, (7, 20))
RANGE_DB = 60.0
FAR_STEPS = 60
# Letters that sound alike at an edge, in the languages that use them. Other scripts have none.
LETTERS = ("ao", "e", "iyj", "uw", "szxc", "fvh", "ptkq", "bdg", "mn", "l", "r")


@dataclass(frozen=True)
class Sound:
    """A window's level in steps, as `[steps, bands]` and in total, in dB."""

    bands_db: Floats
    total_db: Floats
    peak_db: Floats
    """The highest total within half a second."""
    step: int
    """In samples."""


@dataclass(frozen=True)
class Clues:
    steps: NDArray[np.intp]
    """`[words, candidates]`: the step before which the edge would lie."""
    possible: NDArray[np.bool_]
    of_place: Floats
    """`[words, candidates, clues]`."""
    of_word: Floats
    """`[words, clues]`, with the two letters last."""


def sound_clues(sound: Sound) -> Floats:
    """`[steps + 1, clues]`, for the moment before each step."""
    total = _span_means(sound.total_db[:, None], TOTAL_SPANS)
    peak_db = np.append(sound.peak_db, sound.peak_db[-1])[:, None]
    under_peak = np.hstack([_span_means(sound.bands_db, BAND_SPANS), total]) - peak_db
    over_floor = total - np.percentile(sound.total_db, 5)
    clues = [under_peak.clip(-RANGE_DB, 0) + RANGE_DB / 2, over_floor.clip(0, RANGE_DB / 2)]
    return np.asarray(np.hstack(clues) / (RANGE_DB / 4), np.float32)


def _span_means(series: Floats, spans: Sequence[tuple[int, int]]) -> Floats:
    reach, moments = max(abs(edge) for span in spans for edge in span), len(series) + 1
    sums = np.pad(series, ((reach + 1, reach), (0, 0)), "edge").cumsum(axis=0, dtype=np.float64)
    means = [
        (sums[reach + b :][:moments] - sums[reach + a :][:moments]) / (b - a) for a, b in spans
    ]
    return np.hstack(means).astype(np.float32)


def edge_clues(words: Sequence[Heard], sound: Sound, side: Side) -> Clues:
    last = len(sound.total_db)
    starts, ends = (np.array([(w.start, w.end) for w in words]) // sound.step).clip(0, last).T
    gaps = (starts[1:] - ends[:-1]).clip(-FAR_STEPS, FAR_STEPS)
    gaps_before, gaps_after = np.append(FAR_STEPS, gaps), np.append(gaps, FAR_STEPS)
    if side == "start":
        steps, gap, far_gap = starts[:, None] - REACH, gaps_before, gaps_after
    else:
        steps, gap, far_gap = ends[:, None] + REACH, gaps_after, gaps_before
    possible, steps = (steps >= 0) & (steps <= last), steps.clip(0, last)
    level = (sound.total_db - sound.peak_db)[steps.clip(max=last - 1)].clip(-RANGE_DB) / 20
    outside, lengths = REACH >= 0, (ends - starts).clip(max=FAR_STEPS)
    of_place = np.broadcast_arrays(
        REACH / 10,
        np.abs(REACH) / 10,
        (REACH - gap[:, None]).clip(-30, 30) / 10,
        (REACH + lengths[:, None]).clip(-30, 30) / 10,
        # A dip between the word and the candidate, or sound past it, tells against the candidate.
        np.minimum.accumulate(level * outside, axis=1),
        np.cumsum((level + 1.5) * outside, axis=1) / 20,
    )
    sizes = np.stack([gap, far_gap, lengths], axis=1) / 20
    of_word = np.hstack([sizes, _spelling(words, side)])
    return Clues(
        steps, possible, np.stack(of_place, axis=2, dtype=np.float32), of_word.astype(np.float32)
    )


def _spelling(words: Sequence[Heard], side: Side) -> list[list[float]]:
    rows = []
    for before, word, after in zip([None, *words[:-1]], words, [*words[1:], None], strict=True):
        left, right = (before, word) if side == "start" else (word, after)
        pieces = [w.pieces[i] if w else "" for w, i in ((left, -1), (right, 0))]
        sizes = [min(len(text), 10) / 4 for text in (*pieces, word.text)]
        marked = left is not None and not left.text[-1].isalnum()
        rows.append(
            [
                *sizes,
                len(word.pieces) > 1,
                marked,
                *_letter(pieces[0][-1:]),
                *_letter(pieces[1][:1]),
            ]
        )
    return rows


def _letter(char: str) -> list[float]:
    plain = normalize("NFD", char.lower())[:1]
    return [float(bool(plain) and plain in group) for group in LETTERS]
