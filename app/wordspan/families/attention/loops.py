"""Noticing that a decoder has lost its place in the audio, and repeats itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.audio.energy import runs
from wordspan.words.tokens import Token

# People repeat themselves too, but seldom this often and for this long.
MIN_REPEATS = 4
MIN_LOOP_TOKENS = 32
STILL_SHARE = 0.6  # Of a loop's tokens, on the very frame of the one before.


@dataclass(frozen=True)
class Loop:
    """A run of repeating tokens, by their indices."""

    start: int
    end: int
    period: int


def find_loop(ids: Sequence[int]) -> Loop | None:
    """The longest, at its shortest period."""
    array = np.array(ids)
    loops = []
    for period in range(1, len(ids) // MIN_REPEATS + 1):
        least_tokens = max(MIN_REPEATS * period, MIN_LOOP_TOKENS)
        recurs = array[period:] == array[:-period]
        for start, end in runs(recurs):
            if end + period - start >= least_tokens:
                loops.append(Loop(start, end + period, period))
    return max(loops, key=lambda loop: loop.end - loop.start, default=None)


def is_hurried(repeats: Sequence[Token]) -> bool:
    """Repeats that were really said move on through the audio."""
    return bool(np.mean(np.diff([token.start for token in repeats]) == 0) > STILL_SHARE)
