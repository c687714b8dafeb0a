"""Core ML, on a Mac.

The binding holds the GIL while it loads or predicts, and a failed compilation can abort the first
prediction. So the server runs this only in spawned workers, after a trial in a process of its own.
"""

import ctypes
import logging
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import coremltools as ct
import numpy as np
from coremltools.models import compute_device, compute_plan

from wordspan.arrays import Floats
from wordspan.backends.base import Cache, GraphSpec, predicting, reason

log = logging.getLogger(__name__)

PROGRAM_FILE = "Data/com.apple.CoreML/model.mlmodel"
COMPUTE_UNITS = {
    "cpuAndNeuralEngine": ct.ComputeUnit.CPU_AND_NE,
    "cpuAndGPU": ct.ComputeUnit.CPU_AND_GPU,
    "cpuOnly": ct.ComputeUnit.CPU_ONLY,
    "all": ct.ComputeUnit.ALL,
}
DEVICES = {
    compute_device.MLCPUComputeDevice: "cpu",
    compute_device.MLGPUComputeDevice: "gpu",
    compute_device.MLNeuralEngineComputeDevice: "neuralEngine",
}

_Signature = frozenset[tuple[str, tuple[int, ...]]]
"""The names and shapes of a function's inputs."""


class CoreMLSession:
    def __init__(self, graph: GraphSpec, functions: Sequence[str], cache: Cache) -> None:
        self.buckets, package = graph.buckets, graph.files["package"]
        self._path = path = str(_compiled(package, graph.files["compiled"].name, cache))
        self._units = units = COMPUTE_UNITS[graph.device]
        # Opening the package as a whole would write to it, and it may be read-only.
        description = ct.utils.load_spec(str(package / PROGRAM_FILE)).description
        declared = {function.name: function.input for function in description.functions}
        self._functions: dict[_Signature, tuple[ct.models.CompiledMLModel, dict[str, Floats]]] = {}
        self._lock = threading.Lock()
        for function in functions if declared else [None]:
            inputs = declared[function] if function else description.input
            shapes = {value.name: tuple(value.type.multiArrayType.shape) for value in inputs}
            model = ct.models.CompiledMLModel(path, compute_units=units, function_name=function)
            buffers = {name: _never_freed(shape) for name, shape in shapes.items()}
            self._functions[frozenset(shapes.items())] = model, buffers
        self.inputs: Sequence[str] = list(shapes)

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        signature = frozenset((name, array.shape) for name, array in inputs.items())
        model, buffers = self._functions[signature]
        with self._lock:
            for name, buffer in buffers.items():
                buffer[...] = inputs[name]
            with predicting():
                outputs = model.predict(dict(buffers))
            return {name: np.array(output, np.float32) for name, output in outputs.items()}

    def placement(self) -> dict[str, float]:
        try:
            return _shares(compute_plan.MLComputePlan.load_from_path(self._path, self._units))
        except Exception as error:  # The model may run all the same.
            log.warning("Core ML gave no compute plan: %s", reason(error))
            return {}


def _shares(plan: compute_plan.MLComputePlan) -> dict[str, float]:
    """By Core ML's own estimates of cost, which it has for the default function's ops only."""
    costs = defaultdict[str, float](float)
    for function in plan.model_structure.program.functions.values():
        for op in function.block.operations:
            usage = plan.get_compute_device_usage_for_mlprogram_operation(op)
            cost = plan.get_estimated_cost_for_mlprogram_operation(op)
            if usage and cost and cost.weight:
                costs[DEVICES[type(usage.preferred_compute_device)]] += cost.weight
    return {device: round(cost / sum(costs.values()), 3) for device, cost in costs.items()}


def _never_freed(shape: tuple[int, ...]) -> Floats:
    """Core ML drops its references to an input about a second after predicting, without the GIL.

    Were one the last, it would corrupt the heap. A reference that nobody owns outlasts even the
    interpreter's exit, which empties every module.
    """
    buffer = np.zeros(shape, np.float32)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(buffer))
    return buffer


def _compiled(package: Path, name: str, cache: Cache) -> Path:
    """Always load the path that this returns: macOS caches its own slow work by that path."""

    def compile_into(folder: Path) -> None:
        log.info("Compiling %s. This may take minutes, the first time only.", package.name)
        ct.models.utils.compile_model(str(package), str(folder / name))

    return cache("compiled", compile_into) / name
