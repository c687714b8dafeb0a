"""Replaces Apple's three calls, compile, predict and plan, and nothing of ours.

`STAND_IN_LOG` names a file that gets a line for each compilation and each load.
`STAND_IN_FAULTS` makes some compute units misbehave: `CPU_AND_NE=abort,CPU_AND_GPU=nan`. With
`STAND_IN_FAULTS_WHILE`, they do so only while that file exists. The GPU is the slower device,
unless `STAND_IN_SLOW` names other units.
"""

import os
import signal
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import coremltools as ct
import numpy as np
from coremltools.models import compute_device, compute_plan

from support.interpreter import Package

SPOILED = {"nan": lambda x: x * np.nan, "wrong": lambda x: np.roll(x, 1, axis=-1)}
DELAY_S = 0.05
LOAD_ERROR = """{
    NSLocalizedDescription = "Failed to build the model execution plan.";
}"""
DEVICES = {
    "CPU_ONLY": compute_device.MLCPUComputeDevice,
    "CPU_AND_GPU": compute_device.MLGPUComputeDevice,
    "CPU_AND_NE": compute_device.MLNeuralEngineComputeDevice,
    "ALL": compute_device.MLNeuralEngineComputeDevice,
}


def install(patch=setattr):
    patch(ct.models.utils, "compile_model", compile_model)
    patch(ct.models, "CompiledMLModel", CompiledMLModel)
    patch(compute_plan.MLComputePlan, "load_from_path", ComputePlan)


def install_for_one_test(monkeypatch, log):
    install(monkeypatch.setattr)
    monkeypatch.setenv("STAND_IN_LOG", str(log))


def count_bytes(monkeypatch):
    """A list that gets the bytes in and out of each prediction."""

    def predict(model, data, predict=CompiledMLModel.predict):
        outputs = predict(model, data)
        crossed.append(sum(array.nbytes for array in (*data.values(), *outputs.values())))
        return outputs

    crossed = []
    monkeypatch.setattr(CompiledMLModel, "predict", predict)
    return crossed


def note(event):
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        print(event, file=log)


def fault_of(units):
    faults = dict(f.split("=") for f in os.environ.get("STAND_IN_FAULTS", "").split(",") if f)
    return (
        faults.get(units) if os.path.exists(os.environ.get("STAND_IN_FAULTS_WHILE", "/")) else None
    )


def compile_model(model, destination_path):
    assert model.endswith(".mlpackage")
    assert destination_path.endswith(".mlmodelc")
    os.mkdir(destination_path)
    time.sleep(float(os.environ.get("STAND_IN_COMPILE_S", 0)))
    Path(destination_path, "source").write_text(model)
    note(f"compile {Path(destination_path).name}")
    return destination_path


class CompiledMLModel:
    def __init__(self, path, compute_units, function_name):
        assert isinstance(path, str)
        assert ".partial" not in path, "macOS would specialise the model again after the rename"
        self.package = cached_package(Path(path, "source").read_text())
        self.function, self.units = function_name or "main", compute_units.name
        assert self.function in self.package.functions
        if fault_of(self.units) == "unloadable":
            raise RuntimeError(LOAD_ERROR)
        self.addresses, self.last = None, (None, None)
        note(f"load {Path(path).name} {self.function} {self.units}")

    def predict(self, data):
        # Core ML holds on to its inputs after it returns, so they must always be the same arrays.
        addresses = {name: array.ctypes.data for name, array in data.items()}
        assert self.addresses in (None, addresses)
        assert all(a.dtype == np.float32 and a.flags.carray for a in data.values())
        self.addresses, fault = addresses, fault_of(self.units)
        if fault == "abort":
            os.kill(os.getpid(), signal.SIGKILL)  # As sudden as SIGABRT, and leaves no core file.
        if fault == "raise":
            raise RuntimeError("Unable to compute the prediction using ML Program.")
        is_slow = self.units == os.environ.get("STAND_IN_SLOW", "CPU_AND_GPU")
        time.sleep(1000 if fault == "hang" else DELAY_S * is_slow)
        # A timed run repeats its input. It then takes the delay, however slow the interpreter is.
        if (key := [array.tobytes() for array in data.values()]) != self.last[0]:
            self.last = key, self.package.run(self.function, data)
        return {name: SPOILED.get(fault, np.copy)(x) for name, x in self.last[1].items()}


class ComputePlan:
    """As Apple's, it knows only the default function, and nothing of constants."""

    def __init__(self, path, compute_units):
        package = cached_package(Path(path, "source").read_text())
        default = package.spec.description.defaultFunctionName or "main"
        self.units, self.ops = compute_units.name, set(package.functions[default].operations)
        blocks = {name: SimpleNamespace(block=f) for name, f in package.functions.items()}
        self.model_structure = SimpleNamespace(program=SimpleNamespace(functions=blocks))
        note(f"plan {default}")

    def get_compute_device_usage_for_mlprogram_operation(self, op):
        if op not in self.ops or op.op_type == "const":
            return None
        is_on_cpu = op.op_type == "cast" or fault_of(self.units) == "cpu"
        device = object.__new__(DEVICES["CPU_ONLY" if is_on_cpu else self.units])
        return compute_plan.MLComputePlanDeviceUsage(device, [device])

    def get_estimated_cost_for_mlprogram_operation(self, op):
        return compute_plan.MLComputePlanCost(1 / len(self.ops)) if op in self.ops else None


cached_package = cache(Package)
