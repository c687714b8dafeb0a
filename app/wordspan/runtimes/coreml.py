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

from wordspan import cache
from wordspan.arrays import Floats
from wordspan.runtimes import function_name
from wordspan.runtimes.machine import machine_key

PROGRAM_FILE = "Data/com.apple.CoreML/model.mlmodel"
COMPUTE_UNITS = {
    "cpuAndNeuralEngine": ct.ComputeUnit.CPU_AND_NE,
    "cpuAndGPU": ct.ComputeUnit.CPU_AND_GPU,
    "cpuOnly": ct.ComputeUnit.CPU_ONLY,
    "all": ct.ComputeUnit.ALL,
}
# Core ML drops its references to an input about a second after predicting, without the GIL. Were
# one the last, it would corrupt the heap. So inputs are copied to arrays that are never freed.
_IMMORTAL: list[Floats] = []

_Signature = frozenset[tuple[str, tuple[int, ...]]]
"""The names and shapes of a function's inputs."""


class CoreMLSession:
    def __init__(
        self, package: Path, compiled_name: str, compute_units: str, buckets: Sequence[int] = ()
    ) -> None:
        self.buckets = tuple(buckets)
        path, units = compile_once(package, compiled_name), COMPUTE_UNITS[compute_units]
        # Opening the package as a whole would write to it, and it may be read-only.
        description = ct.utils.load_spec(str(package / PROGRAM_FILE)).description
        declared = {function.name: function.input for function in description.functions}
        names = [function_name(b) for b in buckets] if declared else [None]
        self._functions: dict[_Signature, _Function] = {}
        for name in names:
            inputs = declared[name] if name else description.input
            shapes = {value.name: tuple(value.type.multiArrayType.shape) for value in inputs}
            model = ct.models.CompiledMLModel(str(path), compute_units=units, function_name=name)
            self._functions[frozenset(shapes.items())] = _Function(model, shapes)
        self.inputs = list(shapes)

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        signature = frozenset((name, array.shape) for name, array in inputs.items())
        return self._functions[signature].predict(inputs)


class _Function:
    def __init__(
        self, model: ct.models.CompiledMLModel, shapes: Mapping[str, tuple[int, ...]]
    ) -> None:
        self._model, self._lock = model, threading.Lock()
        self._buffers = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        _IMMORTAL.extend(self._buffers.values())

    def predict(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        with self._lock:
            for name, buffer in self._buffers.items():
                buffer[...] = inputs[name]
            outputs = self._model.predict(dict(self._buffers))
            return {name: np.array(output, np.float32) for name, output in outputs.items()}


def compile_once(package: Path, compiled_name: str) -> Path:
    """Always load the path that this returns: macOS caches its own slow work by that path."""
    folder = cache.entry("compiled", _content_hash(package), machine_key(), compiled_name)

    def compile_into(partial: Path) -> None:
        ct.models.utils.compile_model(str(package), str(partial / compiled_name))

    cache.create_once(folder, compile_into)
    return folder / compiled_name


def _content_hash(package: Path) -> str:
    """Of the program and its weights. The rest of a package is random ids."""
    digests = []
    for path in sorted(filter(Path.is_file, (package / "Data").rglob("*"))):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "".join(digests)
