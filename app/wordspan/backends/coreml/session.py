"""Core ML, on a Mac.

The binding holds the GIL while it loads or predicts, and a failed compilation can abort the first
prediction. So the server runs this only in spawned workers, after a trial in a process of its own.
"""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import coremltools as ct
import numpy as np

from wordspan.arrays import Floats
from wordspan.backends.base import Cache, GraphSpec
from wordspan.backends.machine import machine_key

PROGRAM_FILE = "Data/com.apple.CoreML/model.mlmodel"
COMPUTE_UNITS = {
    "cpuAndNeuralEngine": ct.ComputeUnit.CPU_AND_NE,
    "cpuAndGPU": ct.ComputeUnit.CPU_AND_GPU,
    "cpuOnly": ct.ComputeUnit.CPU_ONLY,
    "all": ct.ComputeUnit.ALL,
}
# Core ML drops its references to an input about a second after predicting, without the GIL. Were
# one the last, it would corrupt the heap. So inputs are copied to arrays that are never freed.
_NEVER_FREED: list[Floats] = []

_Signature = frozenset[tuple[str, tuple[int, ...]]]
"""The names and shapes of a function's inputs."""


class CoreMLSession:
    def __init__(self, graph: GraphSpec, functions: Sequence[str], cache: Cache) -> None:
        self.buckets, package = graph.buckets, graph.files["package"]
        path = str(_compiled(package, graph.files["compiled"].name, cache))
        units = COMPUTE_UNITS[graph.device]
        # Opening the package as a whole would write to it, and it may be read-only.
        description = ct.utils.load_spec(str(package / PROGRAM_FILE)).description
        declared = {function.name: function.input for function in description.functions}
        self._functions: dict[_Signature, tuple[ct.models.CompiledMLModel, dict[str, Floats]]] = {}
        self._lock = threading.Lock()
        for function in functions if declared else [None]:
            inputs = declared[function] if function else description.input
            shapes = {value.name: tuple(value.type.multiArrayType.shape) for value in inputs}
            model = ct.models.CompiledMLModel(path, compute_units=units, function_name=function)
            buffers = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
            _NEVER_FREED.extend(buffers.values())
            self._functions[frozenset(shapes.items())] = model, buffers
        self.inputs: Sequence[str] = list(shapes)

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        signature = frozenset((name, array.shape) for name, array in inputs.items())
        model, buffers = self._functions[signature]
        with self._lock:
            for name, buffer in buffers.items():
                buffer[...] = inputs[name]
            outputs = model.predict(dict(buffers))
            return {name: np.array(output, np.float32) for name, output in outputs.items()}


def _compiled(package: Path, name: str, cache: Cache) -> Path:
    """Always load the path that this returns: macOS caches its own slow work by that path."""

    def compile_into(folder: Path) -> None:
        ct.models.utils.compile_model(str(package), str(folder / name))

    return cache("compiled", [_content_hash(package), machine_key(), name], compile_into) / name


def _content_hash(package: Path) -> str:
    """Of the program and its weights. The rest of a package is random ids."""
    digests = []
    for path in sorted(filter(Path.is_file, (package / "Data").rglob("*"))):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "".join(digests)
