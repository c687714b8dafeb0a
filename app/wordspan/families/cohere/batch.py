"""The ragged batch: windows of any lengths decode together, in lanes that keep their places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wordspan.audio.energy import runs

# People repeat themselves too, but seldom this often and for this long.
MIN_REPEATS, MIN_LOOP_TOKENS = 4, 32


@dataclass(frozen=True)
class Lane:
    limit: int
    """The most tokens that it may record."""
    ids: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    ended: bool = False
    """By the end token, which is not recorded."""

    @property
    def finish_reason(self) -> Literal["eos", "max_tokens"] | None:
        """`None` while the lane is active."""
        if self.ended:
            return "eos"
        return "max_tokens" if len(self.ids) == self.limit else None


class RaggedBatch:
    def __init__(self, limits: Sequence[int], end_id: int, placeholder_id: int) -> None:
        if not limits:
            raise ValueError("a batch needs at least one lane")
        if min(limits) < 0:
            raise ValueError("a lane's token limit is negative")
        if min(end_id, placeholder_id) < 0:
            raise ValueError("the end or placeholder id is negative")
        self._end_id, self._placeholder_id = end_id, placeholder_id
        self.lanes = tuple(Lane(limit) for limit in limits)

    @property
    def finished(self) -> bool:
        return all(lane.finish_reason for lane in self.lanes)

    def next_inputs(self, prompt_id: int) -> list[int]:
        """What to feed each lane. Until it has a token of its own, that is the prompt's."""
        return [
            self._placeholder_id if lane.finish_reason else (prompt_id, *lane.ids)[-1]
            for lane in self.lanes
        ]

    def step(self, ids: Sequence[int], probabilities: Sequence[float]) -> None:
        """Take each lane's next token. A step that is refused changes nothing."""
        if self.finished:
            raise ValueError("every lane has finished")
        if not len(ids) == len(probabilities) == len(self.lanes):
            counts = f"{len(ids)} ids and {len(probabilities)} probabilities"
            raise ValueError(f"{len(self.lanes)} lanes were given {counts}")
        if min(ids) < 0:
            raise ValueError("an id is negative")
        if not all(0 <= probability <= 1 for probability in probabilities):  # NaN fails too.
            raise ValueError("a probability is not within 0 to 1")
        self.lanes = tuple(map(self._advanced, self.lanes, ids, probabilities))

    def _advanced(self, lane: Lane, token_id: int, probability: float) -> Lane:
        if lane.finish_reason:
            return lane
        if token_id == self._end_id:
            return replace(lane, ended=True)
        probabilities = (*lane.probabilities, probability)
        return replace(lane, ids=(*lane.ids, token_id), probabilities=probabilities)


@dataclass(frozen=True)
class Loop:
    """Tokens that a lane repeats, as a decoder does once it has lost its place in the audio."""

    start: int
    end: int
    period: int


def find_loop(ids: Sequence[int]) -> Loop | None:
    """The longest, at its shortest period."""
    array = np.array(ids)
    loops = [
        Loop(start, end + period, period)
        for period in range(1, len(ids) // MIN_REPEATS + 1)
        for start, end in runs(array[period:] == array[:-period])
        if end + period - start >= max(MIN_REPEATS * period, MIN_LOOP_TOKENS)
    ]
    return max(loops, key=lambda loop: loop.end - loop.start, default=None)
