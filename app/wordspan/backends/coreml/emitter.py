"""The Core ML emitter: float16 ML programs for macOS 15. It runs on Linux too."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb  # noqa: N813
from coremltools.converters.mil.mil import Function, Program
from numpy.typing import DTypeLike, NDArray

from wordspan.arrays import Floats
from wordspan.graph import Dimension, Graph, Operand, Size, Tensor

TARGET = ct.target.macOS15
# LayerNorm adds up squares. At this peak, even 4,000 of them stay under float16's 65,504.
NORM_PEAK = 4.0
INT8_MAX = 127


def emit(
    functions: Mapping[str, Callable[[Graph], None]], path: Path, precision: str = "fp16"
) -> None:
    """Write one `.mlpackage`, whose functions share their weights.

    The last is its default, which is the only one whose placement Core ML tells.
    """
    program, arrays = Program(), _Arrays()
    emitter = Int8Graph if precision == "int8" else CoreMLGraph
    for name, network in functions.items():
        with Function({}, opset_version=TARGET) as function:
            network(emitter(function, arrays))
        program.add_function(name, function)
    program.default_function_name = list(functions)[-1]
    program.export_as_multifunction = len(functions) > 1
    ct.convert(
        program, minimum_deployment_target=TARGET, skip_model_load=True, package_dir=str(path)
    )


class _Arrays:
    """Each distinct weight, held once in memory and written once to the package."""

    def __init__(self) -> None:
        self._by_digest: dict[str, NDArray[Any]] = {}

    def constant(self, array: NDArray[Any], dtype: DTypeLike = np.float16) -> Any:
        stored = np.ascontiguousarray(array, dtype)
        digest = f"{hashlib.sha256(stored.data).hexdigest()}{stored.shape}"
        var = mb.const(val=self._by_digest.setdefault(digest, stored))
        var.op.weight_id = digest
        return var


class CoreMLGraph:
    """Records the ops of `Graph` in MIL. Inputs and outputs are float32, and all else float16."""

    def __init__(self, function: Function, arrays: _Arrays) -> None:
        self._function, self._arrays = function, arrays

    def _op(self, op: Callable[..., Any], x: Tensor, **params: Any) -> Tensor:
        values = {key: self._value(v) for key, v in params.items() if v is not None}
        return Tensor(self, op(x=x.handle, **values))

    def _value(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.handle
        if isinstance(value, np.ndarray):
            return self._arrays.constant(value)
        return np.float16(value) if isinstance(value, float) else value

    def input(self, name: str, shape: Sequence[Dimension]) -> Tensor:
        placeholder = mb.placeholder(shape=tuple(shape), name=name)
        self._function.placeholder_inputs[name] = placeholder
        self._function.inputs[name] = placeholder.outputs[0]
        return Tensor(self, mb.cast(x=placeholder.outputs[0], dtype="fp16"))

    def output(self, name: str, x: Tensor) -> None:
        var = mb.cast(x=x.handle, dtype="fp32", name=name)
        self._function.set_outputs([*(self._function.outputs or ()), var])

    def allow_packing(self) -> bool:
        return False

    def separately(
        self, function: Callable[..., Tensor], xs: Sequence[Tensor], step: int
    ) -> Tensor:
        return function(*xs)

    def constant(self, array: Floats) -> Tensor:
        return Tensor(self, self._arrays.constant(array))

    def size(self, x: Tensor, axis: int) -> Size:
        return int(x.handle.shape[axis])

    def at_most(self, size: Size, limit: int) -> Size:
        return min(cast(int, size), limit)

    def add(self, x: Tensor, y: Operand) -> Tensor:
        return self._op(mb.add, x, y=y)

    def mul(self, x: Tensor, y: Operand) -> Tensor:
        return self._op(mb.mul, x, y=y)

    def matmul(self, x: Tensor, y: Tensor | Floats) -> Tensor:
        return self._op(mb.matmul, x, y=y)

    def matmul_columns(self, x: Tensor, table: Floats, start: Size, stop: Size) -> Tensor:
        return x @ self.slice(self.constant(table), table.ndim - 1, start, stop)

    def linear(
        self, x: Tensor, weight: Floats, bias: Floats | None = None, *, sensitive: bool = False
    ) -> Tensor:
        return self._op(mb.linear, x, weight=weight, bias=bias)

    def depthwise_conv(self, x: Tensor, weight: Floats, bias: Floats, stride: int = 1) -> Tensor:
        channels = len(weight)
        signal = self.reshape(self.transpose(x, [1, 0]), [1, channels, -1])
        filtered = self._conv(signal, weight[:, None], bias, stride, channels)
        return self.transpose(self.reshape(filtered, [channels, -1]), [1, 0])

    def conv2d(self, x: Tensor, weight: Floats, bias: Floats, stride: int, groups: int) -> Tensor:
        return self._conv(x, weight, bias, stride, groups)

    def _conv(self, x: Tensor, weight: Floats, bias: Floats, stride: int, groups: int) -> Tensor:
        kernel = weight.shape[2:]
        return self._op(
            mb.conv,
            x,
            weight=weight,
            bias=bias,
            strides=[stride] * len(kernel),
            groups=groups,
            pad_type="custom",
            pad=[size // 2 for size in kernel for _ in range(2)],
        )

    def layer_norm(self, x: Tensor, weight: Floats, bias: Floats, epsilon: float) -> Tensor:
        # Activations reach 10,000 in one block and stay under 1 in another, so no fixed scale fits
        # all. Each large row is shrunk by a factor of its own, which the norm then cancels.
        peak = self._row(mb.reduce_max, self._op(mb.abs, x))
        shrunk = self._op(mb.real_div, x, y=self._op(mb.maximum, peak * (1 / NORM_PEAK), y=1.0))
        return self._op(mb.layer_norm, shrunk, axes=[-1], gamma=weight, beta=bias, epsilon=epsilon)

    def softmax(self, x: Tensor) -> Tensor:
        return self._op(mb.softmax, x, axis=-1)

    def log_softmax(self, x: Tensor) -> Tensor:
        # The exponential of a logit past 11 overflows, unless the largest is taken off first.
        shifted = self._op(mb.sub, x, y=self._row(mb.reduce_max, x))
        return self._op(mb.sub, shifted, y=self._row(mb.reduce_log_sum_exp, shifted))

    def _row(self, reduction: Callable[..., Any], x: Tensor) -> Tensor:
        return self._op(reduction, x, axes=[-1], keep_dims=True)

    def sigmoid(self, x: Tensor) -> Tensor:
        return self._op(mb.sigmoid, x)

    def tanh(self, x: Tensor) -> Tensor:
        return self._op(mb.tanh, x)

    def relu(self, x: Tensor) -> Tensor:
        return self._op(mb.relu, x)

    def silu(self, x: Tensor) -> Tensor:
        return self._op(mb.silu, x)

    def gelu(self, x: Tensor) -> Tensor:
        return self._op(mb.gelu, x)

    def reshape(self, x: Tensor, shape: Sequence[Size]) -> Tensor:
        return self._op(mb.reshape, x, shape=list(shape))

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self._op(mb.transpose, x, perm=list(axes))

    def slice(self, x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor:
        begin, end, stride = [0] * x.handle.rank, list(x.handle.shape), [1] * x.handle.rank
        begin[axis], end[axis], stride[axis] = cast(int, start), stop, step
        return self._op(mb.slice_by_index, x, begin=begin, end=end, stride=stride)

    def concat(self, xs: Sequence[Tensor], axis: int) -> Tensor:
        return Tensor(self, mb.concat(values=[x.handle for x in xs], axis=axis))

    def pad_rows(self, x: Tensor, count: Size) -> Tensor:
        return self._op(mb.pad, x, pad=[0, count, 0, 0], constant_val=0.0) if count else x


class Int8Graph(CoreMLGraph):
    """Stores weights in int8, with a scale for each output. The arithmetic stays in float16."""

    def linear(
        self, x: Tensor, weight: Floats, bias: Floats | None = None, *, sensitive: bool = False
    ) -> Tensor:
        if sensitive:
            return super().linear(x, weight, bias)
        # Devices may take a subnormal scale for zero.
        least, peaks = np.finfo(np.float16).tiny, np.abs(weight).max(axis=1, keepdims=True)
        scales = np.maximum(peaks / INT8_MAX, least).astype(np.float16)
        levels = self._arrays.constant(np.rint(weight / scales), np.int8)
        packed = mb.constexpr_blockwise_shift_scale(
            data=levels, scale=self._arrays.constant(scales)
        )
        return self._op(mb.linear, x, weight=packed, bias=bias)
