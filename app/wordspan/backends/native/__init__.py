"""Our own fused int8 kernels, for Linux on x86-64 and Arm."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from wordspan.backends.base import CPU, Cache, GraphSpec, Network, Session
from wordspan.backends.machine import processor_flags
from wordspan.backends.native.library import INSTRUCTION_SETS
from wordspan.errors import one_of

VARIABLE = "WORDSPAN_KERNELS"


class NativeBackend:
    name, title, distribution = "native", "Wordspan's own engine", "wordspan"
    build_tools: Sequence[str] = ()
    precisions: Sequence[str] = ("int8",)
    weight_only: Sequence[str] = ()
    devices: Sequence[str] = (CPU,)
    accelerators: Sequence[str] = ()
    suffixes: Mapping[str, str] = {"package": ".steps", "weights": ".weights"}
    min_os: str | None = None

    @property
    def named_device(self) -> str | None:
        name = os.environ.get(VARIABLE)
        return one_of(VARIABLE, name, list(INSTRUCTION_SETS)) if name else None

    def missing(self, min_os: str | None) -> str | None:
        if not _supported():
            return "Linux, on x86-64 with AVX2 or on Arm with its dot product"
        is_compiled = INSTRUCTION_SETS[_supported()[0]].path.exists()
        return None if is_compiled else "an install that compiled its kernels"

    def own_devices(self) -> Sequence[str]:
        """A narrower set than the best would lose to ONNX Runtime. But a system may refuse AMX."""
        best = _supported()[: 2 if "amx" in _supported() else 1]
        return list(dict.fromkeys(filter(None, [self.named_device, *best])))

    def fallbacks(self, precision: str, device: str) -> Sequence[tuple[str, str]]:
        return [(precision, other) for other in self.own_devices() if other != device]

    def emit(self, network: Network, graph: GraphSpec) -> None:
        from wordspan.backends.native.emitter import emit

        emit(partial(network, None), graph.files["package"], graph.files["weights"])

    def open(self, graph: GraphSpec, threads: int, cache: Cache | None) -> Session:
        from wordspan.backends.native.loading import load
        from wordspan.backends.native.session import open_session

        return open_session(graph, load(graph.device), threads)


def _supported() -> list[str]:
    """The fastest first."""
    sets = INSTRUCTION_SETS.values()
    return [each.name for each in sets if set(each.flags.split()) <= processor_flags()]
