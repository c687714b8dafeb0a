"""Greedy CTC decoding."""

from collections.abc import Sequence
from itertools import groupby

from wordspan.words.tokens import Token, log_probability


def collapse(
    classes: Sequence[int], probabilities: Sequence[float], blank: int, frame_samples: int
) -> list[Token]:
    """One token for each run of frames whose best class is the same, and not blank."""
    if len(classes) != len(probabilities):
        raise ValueError(f"{len(classes)} ids came with {len(probabilities)} probabilities")
    tokens, end = [], 0
    for best, run in groupby(classes):
        start, end = end, end + len(list(run))
        if best != blank:
            log_prob = sum(map(log_probability, probabilities[start:end]))
            span = start * frame_samples, end * frame_samples
            tokens.append(Token(best, *span, log_prob, end - start))
    return tokens
