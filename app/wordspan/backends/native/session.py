"""Running a graph's steps. Its weights stay mapped from their file, so workers share them."""

import mmap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from wordspan.arrays import Floats
from wordspan.backends.base import GraphSpec, granted_threads, predicting
from wordspan.backends.native.emitter_format import LENGTHS, Package, Program, Step
from wordspan.backends.native.ops import OPS
from wordspan.backends.native.team import working

# A graph with fewer weights, as a transducer's step is, runs no faster for starting threads.
THREADED_BYTES = 32_000_000


def open_session(graph: GraphSpec, threads: int) -> "NativeSession":
    package = msgspec.json.decode(graph.files["package"].read_bytes(), type=Package)
    with graph.files["weights"].open("rb") as file:
        weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    return (PackingNativeSession if package.packs else NativeSession)(package, weights, threads)


class NativeSession:
    buckets: tuple[int, ...] = ()

    def __init__(self, package: Package, weights: mmap.mmap, threads: int) -> None:
        constants = {
            name: c if isinstance(c, int) else np.ndarray(c.shape, c.dtype, weights, c.offset)
            for name, c in package.constants.items()
        }
        self._routine = _Routine(package.program, constants)
        self._threads, self._is_small = threads, len(weights) < THREADED_BYTES
        self.inputs: Sequence[str] = package.program.inputs

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        return self._run([inputs])

    def placement(self) -> dict[str, float]:
        return {"cpu": 1.0}

    def _run(self, members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
        with predicting(), working(1 if self._is_small else granted_threads.get() or self._threads):
            parts = ([member[name] for member in members] for name in self.inputs)
            arrays = [np.concatenate(each, dtype=np.float32) for each in parts]
            return self._routine(arrays, [len(member[self.inputs[0]]) for member in members])


class PackingNativeSession(NativeSession):
    def run_packed(self, members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
        return self._run(members)


class _Routine:
    """A program, ready to run. A value is let go after the last step that reads it."""

    def __init__(self, program: Program, constants: Mapping[str, Any]) -> None:
        self._program = program
        last = {name: step for step in program.steps for name in step.reads}
        self._constants = {name: constants[name] for name in last if name in constants}
        spent: dict[str, list[str]] = {step.result: [] for step in program.steps}
        for name in last.keys() - constants.keys() - set(program.outputs.values()):
            spent[last[name].result].append(name)
        self._steps = [(step, _op(step, constants), spent[step.result]) for step in program.steps]

    def __call__(self, inputs: Sequence[Floats], lengths: Sequence[int] = ()) -> dict[str, Floats]:
        values = self._constants | dict(zip(self._program.inputs, inputs, strict=True))
        values[LENGTHS] = lengths
        for step, op, spent in self._steps:
            operands = {role: values[name] for role, name in step.operands.items()}
            values[step.result] = op(*[values[name] for name in step.inputs], **operands)
            for name in spent:
                del values[name]
        return {output: values[name] for output, name in self._program.outputs.items()}


def _op(step: Step, constants: Mapping[str, Any]) -> Callable[..., Any]:
    op = partial(_separately, _Routine(step.body, constants)) if step.body else OPS[step.op]
    return partial(op, **step.attributes)


def _separately(body: _Routine, *xs: Floats, lengths: Sequence[int], step: int) -> Floats:
    if len(lengths) == 1:
        return body(xs)["rows"]
    ends = np.cumsum([-(-length // step) for length in lengths[:-1]])
    windows = zip(*(np.split(x, ends) for x in xs), strict=True)
    return np.concatenate([body(window)["rows"] for window in windows])
