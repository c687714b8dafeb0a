"""What a backend provides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.graph import Graph

CPU = "cpuOnly"
MAX_REASON_CHARS = 600

Network = Callable[[int | None, Graph], None]
"""Writes one graph, for a fixed count of mel frames or, given `None`, for any."""
Cache = Callable[[str, Callable[[Path], None]], Path]
"""The folder, by its label, for what is made of one graph on this machine.

The function fills it, if no process has done so yet.
"""


granted_threads: ContextVar[int | None] = ContextVar("granted_threads", default=None)
"""For the runs of one batch, in place of the count that a session was opened with."""


class PredictionError(ModelError):
    """The runtime raised on inputs that it takes, so its session can't be trusted any more."""

    bundle = ""
    """The model and device, once that is known."""


def reason(error: Exception) -> str:
    """On one line. Core ML's errors are printed dictionaries, whose first line is only `{`."""
    return " ".join(str(error).split())[:MAX_REASON_CHARS] or type(error).__name__


@contextmanager
def predicting() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A runtime's errors share no base class.
        raise PredictionError(f"A prediction failed: {reason(error)}") from error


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

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        """Raises `PredictionError`."""

    def placement(self) -> dict[str, float]:
        """The share of the work on `cpu`, `gpu` and `neuralEngine`. Empty when it is unknown."""


@runtime_checkable
class PackingSession(Session, Protocol):
    """Of a graph that allows packing."""

    def run_packed(self, members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
        """Each output has the members' rows end to end, to the bit as `run` gives them."""


class Backend(Protocol):
    """Only `emit` and `open` may import the runtime, since the server's process does without it."""

    name: str
    """As `--runtime` and a manifest have it."""
    title: str
    distribution: str
    """The runtime's package. A new version of it is checked afresh."""
    build_tools: Sequence[str]
    """Packages whose versions shape what `emit` writes."""
    precisions: Sequence[str]
    """The first is the default, unless the manifest names one for this runtime."""
    weight_only: Sequence[str]
    """The precisions that shrink the weights, and leave the arithmetic in floats."""
    devices: Sequence[str]
    """What `--compute-units` may choose. The first is the default."""
    accelerators: Sequence[str]
    """The devices that are timed against each other. All processes share them."""
    suffixes: Mapping[str, str]
    """Of a graph's files, by the manifest's keys for them."""
    min_os: str | None

    def missing(self, min_os: str | None) -> str | None:
        """What this machine would have to be, to run a bundle. `None` if it can."""

    def fallbacks(self, precision: str, device: str) -> Sequence[tuple[str, str]]:
        """The precisions and devices to try, in order, when this pair fails its self-check."""

    def emit(self, network: Network, graph: GraphSpec) -> None: ...

    def open(self, graph: GraphSpec, threads: int, cache: Cache | None) -> Session:
        """With no `cache`, nothing is kept for later."""


@runtime_checkable
class TunedBackend(Backend, Protocol):
    """A faster way for some processors. Its files may change with any release, so it writes them to
    the cache only, and is no target for a bundle.
    """

    @property
    def named_device(self) -> str | None:
        """The one that the user has asked for. It need not win a race."""

    def own_devices(self) -> Sequence[str]:
        """Those that are worth trying on this machine, in order. A manifest names none of them."""
