"""Running several batches as one, so that a pass over the weights serves them all.

Each batch runs in a greenlet, as if it were alone. When it calls a session it is put aside, and
once all are, their inputs go through that session together. So drivers know nothing of packing,
and it covers every pass: the first, a retry, and each step of a transducer.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from wordspan.arrays import Floats
from wordspan.backends.base import PackingSession, PredictionError, granted_threads
from wordspan.processes.isolation import attempt

Arrays = Mapping[str, Floats]
Work = tuple[Callable[..., Any], tuple[Any, ...]]
"""A function, and its arguments after the first."""


class _Member(greenlet):
    """One batch of a pack."""


@dataclass(frozen=True, eq=False)
class Packer:
    """A session whose calls from the batches of one pack wait for each other."""

    session: PackingSession
    subsampling: int
    """How many rows of the first input make one share of each output."""
    buckets: tuple[int, ...] = ()

    @property
    def inputs(self) -> Sequence[str]:
        return self.session.inputs

    def placement(self) -> dict[str, float]:
        return self.session.placement()

    def run(self, inputs: Arrays) -> dict[str, Floats]:
        if isinstance(member := getcurrent(), _Member) and member.parent:
            return dict(member.parent.switch((self, inputs)))
        return self.session.run(inputs)

    def run_each(self, members: Sequence[Arrays]) -> list[Arrays]:
        """Each output's rows are dealt out to the members, in the ratio of their shares."""
        first_input = self.inputs[0]
        shares = [math.ceil(len(member[first_input]) / self.subsampling) for member in members]
        ends = np.cumsum(shares)
        results: list[dict[str, Floats]] = [{} for _ in members]
        for name, rows in self.session.run_packed(members).items():
            parts = np.split(rows, ends[:-1] * len(rows) // ends[-1])
            for result, part in zip(results, parts, strict=True):
                result[name] = part
        return list(results)


def run_together(state: object, threads: int, works: Sequence[Work]) -> list[object]:
    """Each one's result, or its error. That of a runtime is raised, as it spoils them all."""
    granted_threads.set(threads)
    calls = [partial(attempt, function, state, *args) for function, args in works]
    results = _interleaved(calls) if len(calls) > 1 else [calls[0]()]
    for result in results:
        if isinstance(result, PredictionError):
            raise result
    return results


def _interleaved(calls: Sequence[Callable[[], object]]) -> list[object]:
    members = [_Member(partial(copy_context().run, call)) for call in calls]
    latest = {member: member.switch() for member in members}  # What each waits for, or its result.
    while waiting := [member for member in members if not member.dead]:
        packer = latest[waiting[0]][0]
        served = [member for member in waiting if latest[member][0] is packer]
        try:
            outputs = packer.run_each([latest[member][1] for member in served])
        except PredictionError as error:
            return [served[0].throw(error)]  # On its way out, it learns which model it is from.
        for member, own in zip(served, outputs, strict=True):
            latest[member] = member.switch(own)
    return list(latest.values())
