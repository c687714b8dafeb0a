"""The times of a translation. Its segments have their own, and its words are spread over those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, runs
from wordspan.families.attention.lanes import Lane
from wordspan.families.attention.silence import speech_steps
from wordspan.families.base import Resources
from wordspan.families.whisper.spec import WhisperSpec
from wordspan.words.pieces import Piece
from wordspan.words.tokens import Token, log_probability
from wordspan.words.word import MODEL_RATE

STEP = round(STEP_S * MODEL_RATE)
PAUSE_STEPS, REACH_STEPS = 15, 60  # A timestamp this near such a pause belongs in it.


def spread_tokens(lane: Lane, samples: Floats, resources: Resources[WhisperSpec]) -> list[Token]:
    """Whisper's segments take in the pauses around them, and are cut back to their speech."""
    is_speech = speech_steps(samples, MODEL_RATE)
    tokens: list[Token] = []
    for first, last, pairs in _segments(lane, resources.spec, len(is_speech)):
        start, end = _in_pause(first, is_speech), _in_pause(last, is_speech)
        start, end = (start, end) if start < end else (first, last)
        steps = start + np.flatnonzero(is_speech[start:end])
        steps = steps if len(steps) else np.arange(start, max(end, start + 1))
        tokens += _spread(pairs, steps, resources.pieces)
    return tokens


def _segments(
    lane: Lane, spec: WhisperSpec, steps: int
) -> Iterator[tuple[int, int, list[tuple[int, float]]]]:
    """Each one's start and end in steps, and its ids with their probabilities."""
    first_time, start = spec.decode.no_timestamps_token_id + 1, 0
    text: list[tuple[int, float]] = []
    for is_time, run in groupby(
        zip(lane.ids, lane.probabilities, strict=False), _is_from(first_time)
    ):
        if not is_time:
            text = list(run)
            continue
        times = [(token_id - first_time) * spec.frame_samples // STEP for token_id, _ in run]
        if text:
            yield start, times[0], text
        text, start = [], times[-1]
    if text:
        yield start, steps, text


def _is_from(first_id: int) -> Callable[[tuple[int, float]], bool]:
    return lambda pair: pair[0] >= first_id


def _in_pause(step: int, is_speech: NDArray[np.bool_]) -> int:
    """The nearest step of a pause, or of the audio's edges, if one is near."""
    pauses = [(start, end) for start, end in runs(~is_speech) if end - start >= PAUSE_STEPS]
    places = [0, len(is_speech), *(min(max(step, start), end) for start, end in pauses)]
    nearest = min(places, key=lambda place: abs(place - step))
    return nearest if abs(nearest - step) <= REACH_STEPS else step


def _spread(
    pairs: Sequence[tuple[int, float]], steps: NDArray[np.intp], pieces: Sequence[Piece]
) -> list[Token]:
    """By their letters, so that a mark takes no time."""
    letters = np.cumsum([0, *(len(pieces[token_id].letters) for token_id, _ in pairs)])
    edges = len(steps) * letters // max(letters[-1], 1)
    tokens = []
    for (token_id, probability), first, stop in zip(pairs, edges, edges[1:], strict=False):
        first = min(first, len(steps) - 1)
        start, end = int(steps[first]), int(steps[max(stop - 1, first)]) + 1
        tokens.append(Token(token_id, start * STEP, end * STEP, log_probability(probability)))
    return [replace(tokens[0], opens_segment=True), *tokens[1:]]
