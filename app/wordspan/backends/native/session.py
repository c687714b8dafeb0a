"""Running a graph: its steps are turned into a pass, which is one call into C.

The weights stay mapped from their file, so workers share them.
"""

import mmap
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from wordspan.arrays import Floats
from wordspan.backends.base import GraphSpec, granted_threads, predicting
from wordspan.backends.native import ops
from wordspan.backends.native.emitter_format import LENGTHS, Package, Program, Stored
from wordspan.backends.native.plan import Kernels, Pass, Plan
from wordspan.backends.native.views import Buffer, View, dense_strides, empty

# A graph with fewer weights runs no faster for starting threads.
THREADED_BYTES = 4_000_000
KEPT_PASSES = 32

Shapes = tuple[tuple[int, ...], ...]


def open_session(graph: GraphSpec, kernels: Kernels, threads: int) -> "NativeSession":
    package = msgspec.json.decode(graph.files["package"].read_bytes(), type=Package)
    with graph.files["weights"].open("rb") as file:
        weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    kind = PackingNativeSession if package.packs else NativeSession
    return kind(package, weights, kernels, threads)


class NativeSession:
    buckets: tuple[int, ...] = ()

    def __init__(
        self, package: Package, weights: mmap.mmap, kernels: Kernels, threads: int
    ) -> None:
        self._weights, self._kernels = np.frombuffer(weights, np.uint8), kernels
        self._threads, self._is_small = threads, len(weights) < THREADED_BYTES
        self._pass_for = lru_cache(KEPT_PASSES)(
            _Planner(package, len(weights), kernels.block_bytes)
        )
        self.inputs: Sequence[str] = package.program.inputs

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        return self._run([inputs])

    def placement(self) -> dict[str, float]:
        return {"cpu": 1.0}

    def _run(self, members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
        with predicting():
            arrays = [_joined([member[name] for member in members]) for name in self.inputs]
            lengths = tuple(len(member[self.inputs[0]]) for member in members)
            planned = self._pass_for(tuple(array.shape for array in arrays), lengths)
            threads = 1 if self._is_small else granted_threads.get() or self._threads
            return planned.run(self._kernels, [self._weights, *arrays], threads)


class PackingNativeSession(NativeSession):
    def run_packed(self, members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
        return self._run(members)


def _joined(parts: Sequence[Floats]) -> Floats:
    return np.ascontiguousarray(np.concatenate(parts) if parts[1:] else parts[0], np.float32)


class _Planner:
    def __init__(self, package: Package, weights_bytes: int, block_bytes: int) -> None:
        self._program, self._block_bytes = package.program, block_bytes
        self._weights = Buffer(weights_bytes)
        self._constants = {
            name: constant if isinstance(constant, int) else self._view(constant)
            for name, constant in package.constants.items()
        }

    def __call__(self, shapes: Shapes, lengths: Sequence[int]) -> Pass:
        """`lengths` has each packed window's rows in the first input."""
        plan, inputs = Plan(self._block_bytes), list(map(empty, shapes))
        values: dict[str, Any] = {**self._constants, LENGTHS: lengths}
        outputs = _follow(plan, self._program, inputs, values)
        dense = {name: ops.dense(plan, view) for name, view in outputs.items()}
        return plan.finish([self._weights, *(view.buffer for view in inputs)], dense)

    def _view(self, stored: Stored) -> View:
        size = np.dtype(stored.dtype).itemsize
        return View(
            self._weights, stored.offset, stored.shape, dense_strides(stored.shape, size), size
        )


def _follow(
    plan: Plan, program: Program, inputs: Sequence[View], values: dict[str, Any]
) -> dict[str, View]:
    """A body writes each value that it reads, and so can share `values` with its caller."""
    values.update(zip(program.inputs, inputs, strict=True))
    for step in program.steps:
        arguments = [values[name] for name in step.inputs]
        options = {role: values[name] for role, name in step.operands.items()} | step.attributes
        if step.body:
            values[step.result] = _separately(plan, step.body, arguments, values, **options)
        else:
            values[step.result] = ops.OPS[step.op](plan, *arguments, **options)
    return {output: values[name] for output, name in program.outputs.items()}


def _separately(
    plan: Plan,
    body: Program,
    xs: Sequence[View],
    values: dict[str, Any],
    lengths: Sequence[int],
    step: int,
) -> View:
    parts, start = [], 0
    for length in lengths:
        end = start + -(-length // step)
        parts.append(_follow(plan, body, [x.sliced(0, start, end) for x in xs], values)["rows"])
        start = end
    return ops.concat(plan, *parts, axis=0)
