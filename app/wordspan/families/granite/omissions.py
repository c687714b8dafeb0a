"""CTC drops a short word, such as "don't", by a blank that only just wins. Its neighbours pay."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.words.pieces import Piece
from wordspan.words.tokens import Token

SURE_LOG_PROB = -0.15
REACH_FRAMES = 6


def charge_omissions(
    tokens: list[Token],
    log_probs: Floats,
    classes: NDArray[np.intp],
    pieces: Sequence[Piece],
    frame_samples: int,
) -> None:
    """`classes` has the one that was taken in each frame."""
    spoken = [index for index, token in enumerate(tokens) if pieces[token.id].letters]
    starts = [tokens[index].start for index in spoken]
    for frame in np.flatnonzero(log_probs[np.arange(len(classes)), classes] < SURE_LOG_PROB):
        if not pieces[classes[frame]].is_blank:
            continue
        others = log_probs[frame].copy()
        others[classes[frame]] = -np.inf
        rival = others.argmax()
        sample = frame * frame_samples
        after = bisect_left(starts, sample)
        neighbours = spoken[max(after - 1, 0) : after + 1]
        if not pieces[rival].spaced or any(
            _overlap(pieces[rival], pieces[tokens[index].id]) for index in neighbours
        ):
            continue
        nats = float(np.logaddexp(0, log_probs[frame, rival] - log_probs[frame, classes[frame]]))
        for index in neighbours:
            token = tokens[index]
            if max(token.start - sample, sample - token.end) <= REACH_FRAMES * frame_samples:
                tokens[index] = replace(token, omission_nats=max(token.omission_nats, nats))


def _overlap(rival: Piece, neighbour: Piece) -> bool:
    """The same sound a frame early or late, or a mark, is no other word."""
    return rival.letters in neighbour.letters or rival.letters.startswith(neighbour.letters)
