"""The times that cross-attention gives to tokens."""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.words.tokens import Token, log_probability

FLOOR = 1e-6
# Some frames draw attention whatever is being said. Discounting them in full would in turn favour
# the frames that nothing attends to.
DISCOUNT = 0.5


def timed_tokens(
    ids: Sequence[int], probabilities: Sequence[float], attention: Floats, frame_samples: int
) -> list[Token]:
    """Give each token one frame, somewhere inside its word, as a CTC spike is.

    `attention` is `[steps, frames]`. It may have a last step for the end token.
    """
    if len(probabilities) != len(ids):
        raise ValueError(f"there are {len(ids)} ids, but {len(probabilities)} probabilities")
    scores = np.log(attention + FLOOR) - DISCOUNT * np.log(attention.mean(axis=0) + FLOOR)
    starts = [frame * frame_samples for frame in monotonic_path(scores)[: len(ids)]]
    return [
        Token(token_id, start, start + frame_samples, log_probability(probability))
        for token_id, probability, start in zip(ids, probabilities, starts, strict=True)
    ]


def toward_start(attention: Floats, nats: float) -> Floats:
    """In each step, the end of what is attended to counts for `nats` less than its start."""
    return np.asarray(attention * np.exp(-nats * attention.cumsum(axis=1)))


def monotonic_path(scores: Floats) -> list[int]:
    """A column for each row, never before the last row's, with the highest total score."""
    totals = scores.astype(np.float64)
    for row in range(1, len(totals)):
        totals[row] += np.maximum.accumulate(totals[row - 1])
    path = []
    latest = totals.shape[1] - 1
    for row_totals in totals[::-1]:
        latest = int(row_totals[: latest + 1].argmax())
        path.append(latest)
    return path[::-1]
