"""Moving a word's edges from the encoder's frames to where it is spoken.

A model emits a word in a few 80 ms frames somewhere inside it, and the true edge is one of the
10 ms steps nearby. A small network scores each by the energy on either side of it, its distance
from the frames of the word and its neighbour, and the letters that meet there. The edge goes to the
median of the softmax. `scripts/fit_edges.py` fits it, for each kind of decoding and each side.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, band_power, decibels, runs, sliding
from wordspan.words.word import TimedWord

Side = Literal["start", "end"]

BAND_EDGES_HZ = (60, 300, 600, 1000, 1600, 2500, 3800, 5500, 7600)
# The candidates, in steps outward from the word's frames.
OFFSETS = np.arange(-28, 52)
# The spans before and after a step, in steps, over which the bands and their total are averaged.
BAND_SPANS = ((-7, -3), (-3, -1), (-1, 0), (0, 1), (1, 3), (3, 7))
TOTAL_SPANS = ((-20, -7), *BAND_SPANS, (7, 20))
RANGE_DB = 60.0
PEAK_STEPS = 101
# A pause is this long, and this far under the peak around it. A stop consonant is shorter.
PAUSE_STEPS, PAUSE_DB = 15, 25.0
SURE_PAUSE_STEPS = 60  # In noise nothing is that quiet, but saying "dot" takes less than this.
FAR_STEPS = 60
# Letters that sound alike at an edge, in the languages that use them. Other scripts have none.
LETTERS = ("ao", "e", "iyj", "uw", "szxc", "fvh", "ptkq", "bdg", "mn", "l", "r")
SCORERS_PATH = Path(__file__).parents[1] / "assets" / "edges.json"
LONG_LEAD_STEPS = 25
SHORTEST_WORD_STEPS = 3
SHORTEST_PAUSE_STEPS = 4


@dataclass(frozen=True)
class Energy:
    """A window's level in steps, as `[steps, bands]` and in total, in dB."""

    bands_db: Floats
    total_db: Floats
    peak_db: Floats
    """The highest total within half a second."""
    step: int
    """In samples."""

    @classmethod
    def of(cls, samples: Floats, sample_rate: int) -> "Energy":
        bands = band_power(samples, sample_rate, BAND_EDGES_HZ)
        total_db = decibels(bands.sum(axis=1))
        peak_db = sliding(np.max, total_db, PEAK_STEPS) if len(bands) else total_db
        return cls(decibels(bands), total_db, peak_db, round(STEP_S * sample_rate))

    def has_pause(self, start: int, end: int) -> bool:
        first, last = start // self.step, end // self.step
        return len(self.total_db[first:last]) >= SURE_PAUSE_STEPS or bool(self.pauses(first, last))

    def pauses(self, first: int, last: int) -> list[tuple[int, int]]:
        """Those between two steps."""
        quiet = runs(self.total_db[first:last] < self.peak_db[first:last] - PAUSE_DB)
        return [(first + start, first + end) for start, end in quiet if end - start >= PAUSE_STEPS]


@dataclass(frozen=True)
class EdgeFeatures:
    steps: NDArray[np.intp]
    """`[words, candidates]`: the step before which the edge would lie."""
    possible: NDArray[np.bool_]
    position: Floats
    """`[words, candidates, features]`."""
    word: Floats
    """`[words, features]`, with the two letters last."""


def acoustic_features(energy: Energy) -> Floats:
    """`[steps + 1, features]`, for the moment before each step."""
    total = _span_means(energy.total_db[:, None], TOTAL_SPANS)
    peak_db = np.append(energy.peak_db, energy.peak_db[-1])[:, None]
    under_peak = np.hstack([_span_means(energy.bands_db, BAND_SPANS), total]) - peak_db
    over_floor = total - np.percentile(energy.total_db, 5)
    features = [under_peak.clip(-RANGE_DB, 0) + RANGE_DB / 2, over_floor.clip(0, RANGE_DB / 2)]
    return np.asarray(np.hstack(features) / (RANGE_DB / 4), np.float32)


def _span_means(series: Floats, spans: Sequence[tuple[int, int]]) -> Floats:
    reach, moments = max(abs(edge) for span in spans for edge in span), len(series) + 1
    sums = np.pad(series, ((reach + 1, reach), (0, 0)), "edge").cumsum(axis=0, dtype=np.float64)
    means = [
        (sums[reach + b :][:moments] - sums[reach + a :][:moments]) / (b - a) for a, b in spans
    ]
    return np.hstack(means).astype(np.float32)


def edge_features(words: Sequence[TimedWord], energy: Energy, side: Side) -> EdgeFeatures:
    last = len(energy.total_db)
    starts, ends = (np.array([(w.start, w.end) for w in words]) // energy.step).clip(0, last).T
    gaps = (starts[1:] - ends[:-1]).clip(-FAR_STEPS, FAR_STEPS)
    gaps_before, gaps_after = np.append(FAR_STEPS, gaps), np.append(gaps, FAR_STEPS)
    if side == "start":
        steps, gap, far_gap = starts[:, None] - OFFSETS, gaps_before, gaps_after
    else:
        steps, gap, far_gap = ends[:, None] + OFFSETS, gaps_after, gaps_before
    possible, steps = (steps >= 0) & (steps <= last), steps.clip(0, last)
    level = (energy.total_db - energy.peak_db)[steps.clip(max=last - 1)].clip(-RANGE_DB) / 20
    outside, lengths = OFFSETS >= 0, (ends - starts).clip(max=FAR_STEPS)
    position = np.broadcast_arrays(
        OFFSETS / 10,
        np.abs(OFFSETS) / 10,
        (OFFSETS - gap[:, None]).clip(-30, 30) / 10,
        (OFFSETS + lengths[:, None]).clip(-30, 30) / 10,
        # A dip between the word and the candidate, or speech past it, tells against the candidate.
        np.minimum.accumulate(level * outside, axis=1),
        np.cumsum((level + 1.5) * outside, axis=1) / 20,
    )
    sizes = np.stack([gap, far_gap, lengths], axis=1) / 20
    word = np.hstack([sizes, _spelling(words, side)]).astype(np.float32)
    return EdgeFeatures(steps, possible, np.stack(position, axis=2, dtype=np.float32), word)


def _spelling(words: Sequence[TimedWord], side: Side) -> list[list[float]]:
    rows = []
    for before, word, after in zip([None, *words[:-1]], words, [*words[1:], None], strict=True):
        left, right = (before, word) if side == "start" else (word, after)
        pieces = [w.scored[i].text.strip() if w else "" for w, i in ((left, -1), (right, 0))]
        sizes = [min(len(text), 10) / 4 for text in (*pieces, word.text)]
        punctuated = left is not None and not left.text[-1].isalnum()
        letters = *_letter(pieces[0][-1:]), *_letter(pieces[1][:1])
        rows.append([*sizes, len(word.scored) > 1, punctuated, *letters])
    return rows


def _letter(char: str) -> list[float]:
    plain = normalize("NFD", char.lower())[:1]
    return [float(bool(plain) and plain in group) for group in LETTERS]


@dataclass(frozen=True)
class Scorer:
    """One hidden layer, to which each kind of feature adds its share."""

    acoustic: Floats
    position: Floats
    word: Floats
    bias: Floats
    out: Floats

    def hidden(self, edges: EdgeFeatures, acoustic: Floats) -> Floats:
        total = _matmul(acoustic, self.acoustic)[edges.steps]
        total = total + _matmul(edges.position, self.position)
        return np.maximum(total + (_matmul(edges.word, self.word) + self.bias)[:, None], 0)

    def probabilities(self, hidden: Floats, edges: EdgeFeatures) -> Floats:
        scores = np.where(edges.possible, np.einsum("wch,h->wc", hidden, self.out), -np.inf)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def pick(self, edges: EdgeFeatures, acoustic: Floats) -> NDArray[np.intp]:
        """The median, because it is the best estimate by mean absolute error."""
        halfway = self.probabilities(self.hidden(edges, acoustic), edges).cumsum(axis=1) >= 0.5
        return np.asarray(edges.steps[np.arange(len(halfway)), halfway.argmax(axis=1)])


Scorers = Mapping[Side, Scorer]


def _matmul(features: Floats, weights: Floats) -> Floats:
    """Not by BLAS, whose rounding depends on the count of threads."""
    return np.asarray(np.einsum("...c,ch->...h", features, weights))


@cache
def fitted_scorers(fit: str) -> Scorers:
    sides = json.loads(SCORERS_PATH.read_bytes())[fit]
    return {
        side: Scorer(**{name: np.array(values, np.float32) for name, values in fields.items()})
        for side, fields in sides.items()
    }


def refine(words: Sequence[TimedWord], energy: Energy, scorers: Scorers) -> list[TimedWord]:
    if not words or not len(energy.total_db):
        return list(words)
    acoustic = acoustic_features(energy)
    starts = scorers["start"].pick(edge_features(words, energy, "start"), acoustic)
    ends = scorers["end"].pick(edge_features(words, energy, "end"), acoustic)
    frames = np.array([word.start for word in words]) // energy.step
    # The scorer expects a mark before a pause, and a typed text may have none.
    for index in np.flatnonzero(frames - starts > LONG_LEAD_STEPS):
        for _, end in energy.pauses(starts[index], frames[index] + SHORTEST_PAUSE_STEPS):
            starts[index] = end
    # Neighbours that overlap, or all but touch, have each estimated the one edge that they share.
    touch = np.flatnonzero(starts[1:] - ends[:-1] < SHORTEST_PAUSE_STEPS)
    ends[touch] = starts[touch + 1] = (ends[touch] + starts[touch + 1] + 1) // 2
    room = SHORTEST_WORD_STEPS * np.arange(len(words))
    starts = np.maximum.accumulate(starts - room) + room
    ends = np.maximum(ends, starts + SHORTEST_WORD_STEPS)
    spans = (np.stack([starts, ends], axis=1) * energy.step).tolist()
    return [replace(w, start=start, end=end) for w, (start, end) in zip(words, spans, strict=True)]
