"""Replaces Apple's two calls, compile and predict, and nothing of ours.

`STAND_IN_LOG` names a file that gets a line for each compilation and each load.
`STAND_IN_FAULTS` makes predictions on some compute units fail: `CPU_AND_NE=abort,CPU_AND_GPU=nan`.
"""

import os
import signal
import time
from functools import cache
from pathlib import Path

import coremltools as ct
import numpy as np

from support.interpreter import Package

FAULTS = {"nan": lambda x: x * np.nan, "wrong": lambda x: np.roll(x, 1, axis=-1)}


def install(patch=setattr):
    patch(ct.models.utils, "compile_model", compile_model)
    patch(ct.models, "CompiledMLModel", CompiledMLModel)


def install_for_one_test(monkeypatch, log):
    install(monkeypatch.setattr)
    monkeypatch.setenv("STAND_IN_LOG", str(log))


def note(event):
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        print(event, file=log)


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
        self.addresses = None
        note(f"load {Path(path).name} {self.function} {self.units}")

    def predict(self, data):
        # Core ML holds on to its inputs after it returns, so they must always be the same arrays.
        addresses = {name: array.ctypes.data for name, array in data.items()}
        assert self.addresses in (None, addresses)
        assert all(a.dtype == np.float32 and a.flags.carray for a in data.values())
        self.addresses = addresses
        faults = dict(f.split("=") for f in os.environ.get("STAND_IN_FAULTS", "").split(",") if f)
        if faults.get(self.units) == "abort":
            os.kill(os.getpid(), signal.SIGKILL)  # As sudden as SIGABRT, and leaves no core file.
        spoil = FAULTS.get(faults.get(self.units), lambda x: x)
        return {name: spoil(x) for name, x in self.package.run(self.function, data).items()}


cached_package = cache(Package)
