"""What a backend provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from wordspan.arrays import Floats
from wordspan.graph import Graph

CPU = "cpuOnly"

Network = Callable[[int | None, Graph], None]
"""Writes one graph, for a fixed count of mel frames or, given `None`, for any."""
Cache = Callable[[str, Sequence[str], Callable[[Path], None]], Path]
"""The folder for a label and a key. The function fills it, if no process has done so yet."""


@dataclass(frozen=True)
class GraphSpec:
    """One graph of a bundle."""

    files: Mapping[str, Path]
    """By the keys of the backend's `suffixes`."""
    precision: str
    device: str = CPU
    buckets: tuple[int, ...] = ()
    """The lengths to build, for a backend that needs fixed shapes."""


class Session(Protocol):
    """One graph, loaded and ready to run."""

    buckets: tuple[int, ...]
    """The input lengths that the graph takes, ascending. Empty when it takes any."""
    inputs: Sequence[str]

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]: ...


class Backend(Protocol):
    """Only `emit` and `open` may import the runtime, since the server's process does without it."""

    name: str
    """As `--runtime` and a manifest have it."""
    title: str
    distribution: str
    """The runtime's package. A new version of it is checked afresh."""
    precisions: Sequence[str]
    devices: Sequence[str]
    """What `--compute-units` may choose. The first is the default."""
    suffixes: Mapping[str, str]
    """Of a graph's files, by the manifest's keys for them."""
    min_os: str | None

    def missing(self, min_os: str | None) -> str | None:
        """What this machine would have to be, to run a bundle. `None` if it can."""

    def fallbacks(self, precision: str, device: str) -> Sequence[tuple[str, str]]:
        """The precisions and devices to try, in order, when this pair fails its self-check."""

    def emit(self, network: Network, graph: GraphSpec) -> None: ...

    def open(self, graph: GraphSpec, threads: int, cache: Cache) -> Session: ...
