"""ONNX Runtime on the CPU, with graphs that take any length."""

from collections.abc import Mapping, Sequence
from functools import partial

from wordspan.backends.base import CPU, Cache, GraphSpec, Network, Session


class OnnxBackend:
    name, title, distribution = "onnx", "ONNX Runtime", "onnxruntime"
    build_tools: Sequence[str] = ()
    precisions: Sequence[str] = ("int8", "fp32")
    weight_only: Sequence[str] = ()
    devices: Sequence[str] = (CPU,)
    accelerators: Sequence[str] = ()
    suffixes: Mapping[str, str] = {"package": ".onnx", "weights": ".weights"}
    min_os: str | None = None

    def missing(self, min_os: str | None) -> None:
        return None

    def fallbacks(self, precision: str, device: str) -> Sequence[tuple[str, str]]:
        return [("fp32", device)] if precision == "int8" else []

    def emit(self, network: Network, graph: GraphSpec) -> None:
        from wordspan.backends.onnx.emitter import OnnxGraph
        from wordspan.backends.onnx.emitter_int8 import Int8Graph

        emitter = Int8Graph if graph.precision == "int8" else OnnxGraph
        emitter.emit(partial(network, None), graph.files["package"], graph.files["weights"])

    def open(self, graph: GraphSpec, threads: int, cache: Cache | None) -> Session:
        from wordspan.backends.onnx.session import open_session

        return open_session(graph, threads, cache)
