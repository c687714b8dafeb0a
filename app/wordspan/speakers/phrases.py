"""Cutting a window's words into phrases, each short enough to be one person's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wordspan.arrays import Floats
from wordspan.text.sentences import ends_sentence
from wordspan.words.word import MODEL_RATE, TimedWord

MAX_PHRASE_S = 2.5
MIN_AFFINITY, MAX_PAUSE_S = 0.8, 0.12  # Past either, two words are judged apart.
CLAUSE_MARKS = tuple(",;:、，")
SENTENCE_S, CLAUSE_S = 0.3, 0.1  # A mark counts as a pause of this length.


@dataclass(frozen=True, eq=False)
class Phrase:
    start: int
    end: int
    """Both count samples at the model's rate."""
    embedding: Floats
    """Of unit length."""
    speech_s: float
    """How much speech that was made from."""
    activity: Floats
    """`[chunks, local speakers]`: who is talking, to the segmenter, in each chunk of its window."""
    mark_s: float
    """What its last word's punctuation counts as."""
    is_question: bool = False
    treble_db: float = 0.0
    """Above a telephone's band, against the level within it."""


def affinities(left: Floats, right: Floats) -> Floats:
    """Of activities: from 1, where the segmenter hears one person in both, to -1 for two people.

    It is 0 where no chunk holds both. Leading axes broadcast.
    """
    shared = (np.linalg.norm(left, axis=-1) * np.linalg.norm(right, axis=-1)).sum(axis=-1)
    agreement = 2 * (left * right).sum(axis=(-2, -1)) - shared
    return np.asarray(agreement / (shared + 0.02))


def mark_s(word: TimedWord) -> float:
    if ends_sentence(word.text):
        return SENTENCE_S
    return CLAUSE_S if word.text.endswith(CLAUSE_MARKS) else 0.0


def split(words: Sequence[TimedWord], activity: Floats) -> list[slice]:
    """Wherever the speaker may change. `activity` has a row for each word."""
    pauses_s = [(b.start - a.end) / MODEL_RATE + mark_s(a) for a, b in pairwise(words)]
    affinity = affinities(activity[:-1], activity[1:])
    # Above 1, it is a cut. Below, it ranks the places for one.
    strengths = np.maximum(np.array(pauses_s) / MAX_PAUSE_S, (1 - affinity) / (1 - MIN_AFFINITY))

    def shortened(start: int, stop: int) -> Iterator[slice]:
        first, length = words[start].start, words[stop - 1].end - words[start].start
        if stop - start == 1 or length <= MAX_PHRASE_S * MODEL_RATE:
            yield slice(start, stop)
            return
        off_centre = [abs((word.start - first) / length - 0.5) for word in words[start + 1 : stop]]
        cut = start + 1 + int(np.argmax(strengths[start : stop - 1] - off_centre))
        yield from shortened(start, cut)
        yield from shortened(cut, stop)

    edges = [0, *(np.flatnonzero(strengths >= 1) + 1).tolist(), len(words)]
    return [run for start, stop in pairwise(edges) for run in shortened(start, stop)]
