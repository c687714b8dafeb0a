"""Giving each phrase a voice: by its own sound, by the segmenter, and by its neighbours."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.speakers.clustering import Voices, unit
from wordspan.speakers.phrases import Phrase, affinities
from wordspan.words.word import MODEL_RATE

# All in nats.
COSINE_WEIGHT = 18.0  # For a second of speech.
SEGMENTER_WEIGHT = 1.0
CHANGE_COST, CHANGE_FADE_S = 1.0, 0.3  # Between two words with no pause or mark. Those shrink it.
NEIGHBOUR_WEIGHT = 0.2
ANSWER_GAIN = 1.0  # After a question, a change is likelier than not.
ROUNDS = 2


def assign(
    windows: Sequence[Sequence[Phrase]], voices: Voices, *, uses_all: bool = True
) -> tuple[NDArray[np.intp], Floats]:
    """A voice's number for each phrase of a channel's windows, and the chance that it is right.

    With `uses_all`, each voice gets one phrase at least.
    """
    cosines = voices.embeddings @ unit(voices.sums).T
    own = COSINE_WEIGHT * cosines * np.sqrt(np.maximum(voices.speech_s, 0.1))[:, None]
    parts = np.split(own, np.cumsum([len(window) for window in windows])[:-1])
    scores = np.vstack([_with_segmenter(*pair) for pair in zip(windows, parts, strict=True)])
    costs = [cost for window in windows for cost in _change_costs(window)]
    totals = _best_totals(scores, costs)
    path: NDArray[np.intp] = totals.argmax(axis=1)
    for voice in np.setdiff1d(range(len(voices)), path) if uses_all else ():
        is_spare = np.bincount(path)[path] > 1
        path[np.where(is_spare, cosines[:, voice], -np.inf).argmax()] = voice
    return path, _softmax(totals)[np.arange(len(path)), path]


def _with_segmenter(phrases: Sequence[Phrase], own: Floats) -> Floats:
    """A phrase leans to the voices of those that the segmenter hears as the same person."""
    activity = np.stack([phrase.activity for phrase in phrases])
    links = affinities(activity[:, None], activity) * [p.speech_s for p in phrases]
    np.fill_diagonal(links, 0)
    same, other, scores = links.clip(min=0), -links.clip(max=0), own
    for _ in range(ROUNDS):
        beliefs = _softmax(scores)
        agreement = np.tanh(same @ beliefs / 2) - np.tanh(other @ beliefs / 2)
        scores = own + SEGMENTER_WEIGHT * agreement
    return scores


def _change_costs(phrases: Sequence[Phrase]) -> list[float]:
    """Of another speaker before each phrase of a window."""
    costs = [0.0]
    for before, after in pairwise(phrases):
        pause_s = max(after.start - before.end, 0) / MODEL_RATE + before.mark_s
        affinity = float(affinities(before.activity, after.activity))
        cost = max(CHANGE_COST * np.exp(-pause_s / CHANGE_FADE_S) + NEIGHBOUR_WEIGHT * affinity, 0)
        costs.append(cost - ANSWER_GAIN if before.is_question else cost)
    return costs


def _best_totals(scores: Floats, change_costs: Sequence[float]) -> Floats:
    """For each phrase and voice, the score of the best path through them. Viterbi, both ways."""
    forward = _forward(scores, change_costs)
    backward = _forward(scores[::-1], [0.0, *change_costs[:0:-1]])[::-1]
    return forward + backward - scores


def _forward(scores: Floats, change_costs: Sequence[float]) -> Floats:
    totals = scores.copy()
    is_change = 1 - np.eye(scores.shape[1])
    for row in range(1, len(totals)):
        before = totals[row - 1] - totals[row - 1].max()
        totals[row] += (before - change_costs[row] * is_change).max(axis=1)
    return totals


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
