"""The ragged batch: windows of any lengths decode together, in lanes that keep their places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal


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
        self._end_id = end_id
        self._placeholder_id = placeholder_id
        self.lanes = tuple(Lane(limit) for limit in limits)

    @property
    def finished(self) -> bool:
        return all(lane.finish_reason for lane in self.lanes)

    def next_inputs(self, prompt_id: int) -> list[int]:
        """What to feed each lane. Until it has a token of its own, that is the prompt's."""
        return [self._next_input(lane, prompt_id) for lane in self.lanes]

    def _next_input(self, lane: Lane, prompt_id: int) -> int:
        if lane.finish_reason:
            return self._placeholder_id
        return lane.ids[-1] if lane.ids else prompt_id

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
