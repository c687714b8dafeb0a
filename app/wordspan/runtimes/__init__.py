"""Runs a built graph: arrays in, arrays out."""

from collections.abc import Mapping
from typing import Protocol

from wordspan.arrays import Floats


class Session(Protocol):
    """One graph, loaded and ready to run."""

    @property
    def buckets(self) -> tuple[int, ...]:
        """The input lengths that the graph takes, ascending. Empty when it takes any."""

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]: ...
