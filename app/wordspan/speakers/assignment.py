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
COSINE_WEIGHT = 16.0  # For a second of speech.
SEGMENTER_WEIGHT = 2.0
CHANGE_COST, CHANGE_FADE_S = 2.0, 0.3  # Between two words with no pause or mark. Those shrink it.
NEIGHBOUR_WEIGHT = 1.0
ROUNDS = 2


def assign(windows: Sequence[Sequence[Phrase]], voices: Voices) -> NDArray[np.intp]:
    """A voice's number for each phrase of a channel's windows. Each voice gets one at least."""
    cosines = voices.embeddings @ unit(voices.sums).T
    own = COSINE_WEIGHT * cosines * np.sqrt(np.maximum(voices.speech_s, 0.1))[:, None]
    parts = np.split(own, np.cumsum([len(window) for window in windows])[:-1])
    scores = np.vstack([_with_segmenter(*pair) for pair in zip(windows, parts, strict=True)])
    path = _best_path(scores, [cost for window in windows for cost in _change_costs(window)])
    for voice in np.setdiff1d(range(len(voices)), path):
        is_spare = np.bincount(path)[path] > 1
        path[np.where(is_spare, cosines[:, voice], -np.inf).argmax()] = voice
    return path


def _with_segmenter(phrases: Sequence[Phrase], own: Floats) -> Floats:
    """A phrase leans to the voices of those that the segmenter hears as the same person."""
    activity = np.stack([phrase.activity for phrase in phrases])
    links = affinities(activity[:, None], activity) * [p.speech_s for p in phrases]
    np.fill_diagonal(links, 0)
    same, other, scores = links.clip(min=0), -links.clip(max=0), own
    for _ in range(ROUNDS):
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        beliefs = odds / odds.sum(axis=1, keepdims=True)
        scores = own + SEGMENTER_WEIGHT * (
            np.tanh(same @ beliefs / 2) - np.tanh(other @ beliefs / 2)
        )
    return scores


def _change_costs(phrases: Sequence[Phrase]) -> list[float]:
    """Of another speaker before each phrase of a window."""
    costs = [0.0]
    for before, after in pairwise(phrases):
        pause_s = max(after.start - before.end, 0) / MODEL_RATE + before.mark_s
        affinity = float(affinities(before.activity, after.activity))
        costs.append(
            max(CHANGE_COST * np.exp(-pause_s / CHANGE_FADE_S) + NEIGHBOUR_WEIGHT * affinity, 0)
        )
    return costs


def _best_path(scores: Floats, change_costs: Sequence[float]) -> NDArray[np.intp]:
    """Viterbi's."""
    totals = scores.copy()
    for row in range(1, len(totals)):
        totals[row] += np.maximum(totals[row - 1], totals[row - 1].max() - change_costs[row])
    path: NDArray[np.intp] = totals.argmax(axis=1)
    for row in range(len(totals) - 1, 0, -1):
        if totals[row - 1, path[row]] >= totals[row - 1].max() - change_costs[row]:
            path[row - 1] = path[row]
    return path
