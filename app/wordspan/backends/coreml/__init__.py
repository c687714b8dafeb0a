"""Core ML on a Mac, in float16, with a function for each bucket."""

import importlib
import logging
from collections.abc import Mapping, Sequence
from functools import partial

from wordspan.backends.base import CPU, Cache, GraphSpec, Network, Session
from wordspan.backends.machine import macos_version
from wordspan.errors import ModelError

MIN_OS = "macOS15"
FASTEST_TO_SUREST = ("all", "cpuAndNeuralEngine", "cpuAndGPU", CPU)


class CoreMLBackend:
    name, title, distribution = "coreml", "Core ML", "coremltools"
    build_tools: Sequence[str] = ("coremltools",)
    precisions: Sequence[str] = ("fp16", "int8")
    weight_only: Sequence[str] = ("int8",)
    devices: Sequence[str] = ("cpuAndNeuralEngine", "cpuAndGPU", CPU, "all")
    accelerators: Sequence[str] = ("cpuAndNeuralEngine", "cpuAndGPU")
    suffixes: Mapping[str, str] = {"package": ".mlpackage", "compiled": ".mlmodelc"}
    min_os: str | None = MIN_OS

    def missing(self, min_os: str | None) -> str | None:
        least = int((min_os or MIN_OS).removeprefix("macOS"))
        return None if macos_version() >= least else f"a Mac with macOS {least} or later"

    def fallbacks(self, precision: str, device: str) -> Sequence[tuple[str, str]]:
        surer = FASTEST_TO_SUREST[FASTEST_TO_SUREST.index(device) + 1 :]
        return [(precision, device) for device in surer]

    def emit(self, network: Network, graph: GraphSpec) -> None:
        _import_coremltools()
        from wordspan.backends.coreml.emitter import emit

        functions = {name: partial(network, bucket) for name, bucket in _functions(graph).items()}
        emit(functions, graph.files["package"], graph.precision)

    def open(self, graph: GraphSpec, threads: int, cache: Cache | None) -> Session:
        assert cache, "Core ML runs only what it has compiled"
        _import_coremltools()
        from wordspan.backends.coreml.session import CoreMLSession

        return CoreMLSession(graph, list(_functions(graph)), cache)


def _functions(graph: GraphSpec) -> Mapping[str, int | None]:
    """The buckets, by the names of their functions. A package's only one must be `main`."""
    if len(graph.buckets) < 2:
        return {"main": next(iter(graph.buckets), None)}
    return {f"t{bucket}": bucket for bucket in graph.buckets}


def _import_coremltools() -> None:
    """Import it quietly: it warns of each framework and native part that we have no use for."""
    logging.getLogger("coremltools").setLevel(logging.ERROR)
    try:
        importlib.import_module("coremltools")
    except ImportError as error:
        raise ModelError("Core ML needs coremltools: install Wordspan's `coreml` extra.") from error
