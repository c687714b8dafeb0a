"""The native emitter. It fuses an op into the step before it wherever a kernel can do both.

Fusing adds a step and leaves the plain one, which is dropped at the end if nothing else reads it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partialmethod
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.backends.native import emitter_format as layout
from wordspan.backends.native.emitter_format import LENGTHS, Package, Program, Step, Stored
from wordspan.graph import Dimension, Graph, Operand, Size, Tensor


def emit(network: Callable[[Graph], None], path: Path, weights_path: Path) -> None:
    with weights_path.open("wb") as weights:
        network(graph := NativeGraph(weights))
    path.write_bytes(msgspec.json.encode(graph.package()))


@dataclass(frozen=True)
class _FreeSize:
    graph: NativeGraph
    handle: str

    def _apply(self, name: str, other: Size, reverse: bool = False) -> _FreeSize:
        pair: list[Size] = [other, self] if reverse else [self, other]
        return _FreeSize(self.graph, self.graph.op("arithmetic", *pair, operation=name).handle)

    __add__ = __radd__ = partialmethod(_apply, "add")
    __mul__ = __rmul__ = partialmethod(_apply, "mul")
    __sub__, __rsub__ = partialmethod(_apply, "sub"), partialmethod(_apply, "sub", reverse=True)
    __floordiv__ = partialmethod(_apply, "floordiv")


class NativeGraph:
    """Records the ops of `Graph` as steps. Equal steps and equal arrays have the same name."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights, self._packs = weights, False
        self._constants: dict[str, Stored | int] = {}
        self._steps: dict[str, Step] = {}
        self._inputs: list[str] = []
        self._outputs: dict[str, str] = {}

    def package(self) -> Package:
        return Package(self._program(self._inputs, self._outputs), self._constants, self._packs)

    def _program(self, inputs: list[str], outputs: dict[str, str]) -> Program:
        """The steps that lead from `inputs` to `outputs`."""
        needed, steps = set(outputs.values()), []
        for step in reversed(self._steps.values()):
            if step.result in needed:
                needed.update(step.reads)
                steps.append(step)
        return Program(inputs, steps[::-1], outputs)

    def op(self, name: str, *inputs: Operand | NDArray[Any] | Size, **attributes: Any) -> Tensor:
        return self._record(Step(name, tuple(map(self._name, inputs)), {}, attributes))

    def _record(self, step: Step) -> Tensor:
        name = _digest(repr(replace(step, result="")).encode())
        self._steps.setdefault(name, replace(step, result=name))
        return Tensor(self, name)

    def _name(self, value: Operand | NDArray[Any] | Size) -> str:
        if isinstance(value, Tensor | _FreeSize):
            return str(value.handle)
        if isinstance(value, int):
            self._constants[str(value)] = value
            return str(value)
        array = np.asarray(value)
        array = array if array.dtype == np.uint8 else array.astype(np.float32)
        name = _digest(f"{array.dtype}{array.shape}".encode() + (data := array.tobytes()))
        if name not in self._constants:
            self._weights.write(bytes(-self._weights.tell() % layout.ALIGNMENT_BYTES))
            self._constants[name] = Stored(array.shape, array.dtype.name, self._weights.tell())
            self._weights.write(data)
        return name

    def _source(self, x: Operand, *ops: str) -> Step | None:
        """The step that made `x`, if it is one of `ops`."""
        step = self._steps.get(x.handle) if isinstance(x, Tensor) else None
        return step if step and step.op in ops else None

    def _sum(self, x: Tensor) -> Step | None:
        step = self._source(x, "combine")
        return step if step and step.attributes["operation"] == "add" else None

    def _with_operand(self, step: Step, role: str, operand: Operand) -> Tensor:
        return self._record(replace(step, operands=step.operands | {role: self._name(operand)}))

    def _with_attributes(self, step: Step, **attributes: Any) -> Tensor:
        return self._record(replace(step, attributes=step.attributes | attributes))

    def input(self, name: str, shape: Sequence[Dimension]) -> Tensor:
        self._inputs.append(name)
        return Tensor(self, name)

    def output(self, name: str, x: Tensor) -> None:
        self._outputs[name] = x.handle

    def allow_packing(self) -> bool:
        self._packs = True
        return True

    def separately(
        self, function: Callable[..., Tensor], xs: Sequence[Tensor], step: int
    ) -> Tensor:
        names = [f"argument {index}" for index in range(len(xs))]
        rows = function(*(Tensor(self, name) for name in names))
        call = Step("separately", tuple(x.handle for x in xs), {"lengths": LENGTHS}, {"step": step})
        return self._record(replace(call, body=self._program(names, {"rows": rows.handle})))

    def constant(self, array: Floats) -> Tensor:
        return Tensor(self, self._name(array))

    def size(self, x: Tensor, axis: int) -> Size:
        return _FreeSize(self, self.op("size", x, axis).handle)

    def at_most(self, size: Size, limit: int) -> Size:
        return _FreeSize(self, self.op("arithmetic", size, limit, operation="min").handle)

    def add(self, x: Tensor, y: Operand) -> Tensor:
        """A product's residual and factors may be broadcast to its shape, but not it to theirs."""
        if (product := self._source(y, "linear")) and "residual" not in product.operands:
            return self._with_operand(product, "residual", x)
        return self.op("combine", x, y, operation="add")

    def mul(self, x: Tensor, y: Operand) -> Tensor:
        """A product takes two factors, as a gate and a mask are, and its residual after them."""
        for own, other in (y, x), (x, y):
            product = self._source(own, "linear")
            if product and product.operands.keys() <= {"factor"}:
                return self._with_operand(product, "mask" if product.operands else "factor", other)
        return self.op("combine", x, y, operation="mul")

    def matmul(self, x: Tensor, y: Tensor | Floats) -> Tensor:
        """The kernels have it only in attention: `softmax(queries @ keys + addends) @ values`."""
        softmax = self._source(x, "transform")
        if not softmax or softmax.attributes["function"] != "softmax":
            return self.op("matmul", x, y)
        scores, addends = Tensor(self, softmax.inputs[0]), list[str]()
        while len(addends) < layout.MAX_ADDENDS and (total := self._sum(scores)):
            scores, addends = Tensor(self, total.inputs[0]), [total.inputs[1], *addends]
        if product := self._source(scores, "matmul"):
            return self._record(Step("attention", (*product.inputs, self._name(y), *addends)))
        return self.op("matmul", x, y)

    def matmul_columns(self, x: Tensor, table: Floats, start: Size, stop: Size) -> Tensor:
        matrices = table.reshape(-1, *table.shape[-2:])
        packed = zip(*(layout.int8_panels(matrix.T, None) for matrix in matrices), strict=True)
        return self.op("matmul_columns", x, *map(np.stack, packed), start, stop)

    def linear(
        self, x: Tensor, weight: Floats, bias: Floats | None = None, *, sensitive: bool = False
    ) -> Tensor:
        rows = x if sensitive else self._quantized(x)
        pack = layout.float_panels if sensitive else layout.int8_panels
        return self.op("linear", rows, *pack(weight, bias), len(weight))

    def _quantized(self, x: Tensor) -> Tensor:
        # A sum is read again as the next residual, so its floats are made anyway.
        if (step := self._source(x, "transform", "linear")) and "residual" not in step.operands:
            return self._with_attributes(step, quantizes=True)
        return self.op("transform", x, quantizes=True)

    def depthwise_conv(self, x: Tensor, weight: Floats, bias: Floats, stride: int = 1) -> Tensor:
        image = self.transpose(self.reshape(x, [1, -1, 1, len(weight)]), [0, 3, 1, 2])
        filtered = self.conv2d(image, weight[:, None, :, None], bias, stride, groups=len(weight))
        return self.reshape(self.transpose(filtered, [0, 2, 3, 1]), [-1, len(weight)])

    def conv2d(self, x: Tensor, weight: Floats, bias: Floats, stride: int, groups: int) -> Tensor:
        """The kernels take an image with its channels last. So does the next, and nothing moves."""
        assert groups == 1 or weight.shape[:2] == (groups, 1), "It is neither dense nor depthwise"
        pixels, channels = self.op("channels_last", x), len(weight)
        if weight.shape[2:] == (1, 1) and stride == groups == 1:
            panels = layout.int8_panels(weight[..., 0, 0], bias)
            return self.op("pointwise_conv", pixels, *panels, channels)
        taps = weight.transpose(2, 3, 1, 0)
        arrays = (layout.padded(array, -1, layout.CONVOLVED_CHANNELS) for array in (taps, bias))
        return self.op("conv2d", pixels, *arrays, channels, stride, int(groups > 1))

    def layer_norm(self, x: Tensor, weight: Floats, bias: Floats, epsilon: float) -> Tensor:
        return self.op("transform", x, weight, bias, epsilon, function="layer_norm")

    def _transform(self, function: str, x: Tensor) -> Tensor:
        return self.op("transform", x, function=function)

    def _activate(self, function: str, x: Tensor) -> Tensor:
        step = self._source(x, "linear", "conv2d", "pointwise_conv")
        if step and not step.operands and "function" not in step.attributes:
            return self._with_attributes(step, function=function)
        return self._transform(function, x)

    softmax = partialmethod(_transform, "softmax")
    log_softmax = partialmethod(_transform, "log_softmax")
    sigmoid = partialmethod(_activate, "sigmoid")
    relu = partialmethod(_activate, "relu")
    silu = partialmethod(_activate, "silu")
    gelu = partialmethod(_activate, "gelu")
    tanh = partialmethod(_activate, "tanh")

    def reshape(self, x: Tensor, shape: Sequence[Size]) -> Tensor:
        return self.op("reshape", x, *shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.op("transpose", x, *axes)

    def slice(self, x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor:
        return self.op("slice", x, axis, start, stop, step)

    def concat(self, xs: Sequence[Tensor], axis: int) -> Tensor:
        return self.op("concat", *xs, axis=axis)

    def pad_rows(self, x: Tensor, count: Size) -> Tensor:
        return self.op("pad", x, count)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
