"""Noticing that the decoder has lost its place in the audio, and says the same thing over."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.audio.speech import runs

# People repeat themselves too, but seldom this often and for this long.
MIN_TURNS, MIN_TOKENS = 4, 32


@dataclass(frozen=True)
class Loop:
    start: int
    end: int
    period: int
    """All count tokens."""


def find_loop(ids: Sequence[int]) -> Loop | None:
    """The longest stretch that goes round and round, at its shortest period."""
    array = np.array(ids)
    loops = [
        Loop(start, end + period, period)
        for period in range(1, len(ids) // MIN_TURNS + 1)
        for start, end in runs(array[period:] == array[:-period])
        if end + period - start >= max(MIN_TURNS * period, MIN_TOKENS)
    ]
    return max(loops, key=lambda loop: loop.end - loop.start, default=None)
