"""Moving a word's edges from the encoder's frames to where it is heard.

A small network scores each candidate of `edges.py`, and the edge goes to the median of the
softmax. `scripts/fit_edges.py` fits it, once for each kind of decoding and each side of a word.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.words.edges import Clues, Side, Sound, edge_clues, sound_clues
from wordspan.words.grouping import Heard

SCORERS_PATH = Path(__file__).parents[1] / "assets" / "edges.json"
# A token that attention has placed has one frame inside its word, as a CTC spike does.
BORROWED_SCORERS = {"attention": "ctc"}
SHORTEST_WORD_STEPS = 3
SHORTEST_PAUSE_STEPS = 4


@dataclass(frozen=True)
class Scorer:
    """One hidden layer, to which each kind of clue adds its share."""

    of_sound: Floats
    of_place: Floats
    of_word: Floats
    bias: Floats
    out: Floats

    def hidden(self, clues: Clues, sound: Floats) -> Floats:
        total = _times(sound, self.of_sound)[clues.steps] + _times(clues.of_place, self.of_place)
        return np.maximum(total + (_times(clues.of_word, self.of_word) + self.bias)[:, None], 0)

    def probabilities(self, hidden: Floats, clues: Clues) -> Floats:
        scores = np.where(clues.possible, np.einsum("wch,h->wc", hidden, self.out), -np.inf)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def pick(self, clues: Clues, sound: Floats) -> NDArray[np.intp]:
        """The median, because it is the best guess by mean absolute error."""
        halfway = self.probabilities(self.hidden(clues, sound), clues).cumsum(axis=1) >= 0.5
        return np.asarray(clues.steps[np.arange(len(halfway)), halfway.argmax(axis=1)])


def _times(clues: Floats, weights: Floats) -> Floats:
    """Not by BLAS, whose rounding depends on the count of threads."""
    return np.asarray(np.einsum("...c,ch->...h", clues, weights))


@cache
def fitted_scorers(pipeline: str) -> Mapping[Side, Scorer]:
    sides = json.loads(SCORERS_PATH.read_bytes())[BORROWED_SCORERS.get(pipeline, pipeline)]
    return {
        side: Scorer(**{name: np.array(values, np.float32) for name, values in fields.items()})
        for side, fields in sides.items()
    }


def refine(words: Sequence[Heard], sound: Sound, scorers: Mapping[Side, Scorer]) -> list[Heard]:
    if not words or not len(sound.total_db):
        return list(words)
    heard = sound_clues(sound)
    starts = scorers["start"].pick(edge_clues(words, sound, "start"), heard)
    ends = scorers["end"].pick(edge_clues(words, sound, "end"), heard)
    # Neighbours that overlap, or all but touch, have each made a guess at the one edge they share.
    touch = np.flatnonzero(starts[1:] - ends[:-1] < SHORTEST_PAUSE_STEPS)
    ends[touch] = starts[touch + 1] = (ends[touch] + starts[touch + 1] + 1) // 2
    room = SHORTEST_WORD_STEPS * np.arange(len(words))
    starts = np.maximum.accumulate(starts - room) + room
    ends = np.maximum(ends, starts + SHORTEST_WORD_STEPS)
    spans = (np.stack([starts, ends], axis=1) * sound.step).tolist()
    return [replace(w, start=start, end=end) for w, (start, end) in zip(words, spans, strict=True)]
