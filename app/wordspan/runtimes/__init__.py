"""Runs a built graph: arrays in, arrays out."""

from collections.abc import Collection, Mapping
from typing import Protocol

from wordspan.arrays import Floats


class Session(Protocol):
    """One graph, loaded and ready to run."""

    @property
    def buckets(self) -> tuple[int, ...]:
        """The input lengths that the graph takes, ascending. Empty when it takes any."""

    @property
    def inputs(self) -> Collection[str]: ...

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]: ...


def function_name(bucket: int) -> str:
    """What a bucket's function is called inside a Core ML package."""
    return f"t{bucket}"
