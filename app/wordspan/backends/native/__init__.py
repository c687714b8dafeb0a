"""Our own fused int8 kernels, for x86-64 Linux with AVX2."""

from collections.abc import Mapping, Sequence
from functools import partial

from wordspan.backends.base import CPU, Cache, GraphSpec, Network, Session
from wordspan.backends.machine import processor_flags
from wordspan.backends.native import library

NEEDED_FLAGS = {"avx2", "fma", "bmi2"}
# ONNX Runtime has products for these, and we have none.
WIDER_FLAGS = {"avx_vnni", "avx512bw"}


class NativeBackend:
    name, title, distribution = "native", "Wordspan's own engine", "wordspan"
    build_tools: Sequence[str] = ()
    precisions: Sequence[str] = ("int8",)
    weight_only: Sequence[str] = ()
    devices: Sequence[str] = (CPU,)
    accelerators: Sequence[str] = ()
    suffixes: Mapping[str, str] = {"package": ".steps", "weights": ".weights"}
    min_os: str | None = None

    def missing(self, min_os: str | None) -> str | None:
        if not processor_flags() >= NEEDED_FLAGS:
            return "Linux on an x86-64 processor with AVX2"
        return None if library.path().exists() else "an install that compiled its kernels"

    def is_faster(self, precision: str) -> bool:
        return precision in self.precisions and not processor_flags() & WIDER_FLAGS

    def fallbacks(self, precision: str, device: str) -> Sequence[tuple[str, str]]:
        return []

    def emit(self, network: Network, graph: GraphSpec) -> None:
        from wordspan.backends.native.emitter import emit

        emit(partial(network, None), graph.files["package"], graph.files["weights"])

    def open(self, graph: GraphSpec, threads: int, cache: Cache | None) -> Session:
        from wordspan.backends.native.session import open_session

        return open_session(graph, threads)
