"""The ONNX emitter, with matrix products in int8.

Each row of the input has a scale of its own, so that no frame, lane or padding coarsens another.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.backends.onnx.emitter import Constants, OnnxGraph
from wordspan.graph import Size, Tensor

INT8_MAX, UINT8_MAX = 127, 255
# An activation hardly goes below zero, so it takes a low zero point, and gains most of a bit where
# the rounding matters most.
SYMMETRIC_ZERO, ACTIVATION_ZERO = 128, 32


@dataclass(frozen=True)
class _Rows:
    levels: Tensor
    scales: Tensor
    zero: int


class Int8Graph(OnnxGraph):
    def __init__(self, constants: Constants) -> None:
        super().__init__(constants)
        self._activations: set[Tensor] = set()
        self._probabilities: set[Tensor] = set()
        self._rows: dict[Tensor, _Rows] = {}

    def softmax(self, x: Tensor) -> Tensor:
        self._probabilities.add(y := super().softmax(x))
        return y

    def relu(self, x: Tensor) -> Tensor:
        self._activations.add(y := super().relu(x))
        return y

    def silu(self, x: Tensor) -> Tensor:
        self._activations.add(y := super().silu(x))
        return y

    def gelu(self, x: Tensor) -> Tensor:
        self._activations.add(y := super().gelu(x))
        return y

    def linear(
        self, x: Tensor, weight: Floats, bias: Floats | None = None, *, sensitive: bool = False
    ) -> Tensor:
        if sensitive:
            return super().linear(x, weight, bias)
        levels, scales = quantize_weight(weight)
        constants = self.constant(levels.T), self.constant(scales)
        if x in self._probabilities:
            y = self._sparse_product(x, *constants)
        else:
            y = self._product(self._quantized(x, weight.shape[1]), *constants)
        return y if bias is None else y + bias

    def matmul_columns(self, x: Tensor, table: Floats, start: Size, stop: Size) -> Tensor:
        g, by_column = self, table.swapaxes(-1, -2)
        *batch, columns, depth = by_column.shape
        levels, scales = quantize_weight(by_column.reshape(-1, depth))
        wanted = (
            g.slice(g.constant(part.reshape(*batch, columns, -1).swapaxes(-1, -2)), -1, start, stop)
            for part in (levels, scales)
        )
        return self._product(self._quantized(x, depth), *wanted)

    def _quantized(self, x: Tensor, width: int) -> _Rows:
        """Layers that read the same tensor, as q, k and v do, share the result."""
        if x not in self._rows:
            g, zero = self, ACTIVATION_ZERO if x in self._activations else SYMMETRIC_ZERO
            lowest, highest = (g.node(op, x, g.sizes([-1])) for op in ("ReduceMin", "ReduceMax"))
            scales = g.node("Max", highest * (1 / (UINT8_MAX - zero)), lowest * (-1 / zero), 1e-14)
            zeros = g.node("Expand", np.array(zero, np.uint8), g.node("Shape", scales))
            levels = g.node("QuantizeLinear", x, scales, zeros, axis=-1, block_size=width)
            self._rows[x] = _Rows(levels, scales, zero)
        return self._rows[x]

    def _product(self, rows: _Rows, levels: Tensor, scales: Tensor) -> Tensor:
        return self._matmul(rows.levels, 1.0, rows.zero, levels, scales) * rows.scales

    def _sparse_product(self, x: Tensor, levels: Tensor, scales: Tensor) -> Tensor:
        """Nearly all classes round to zero in every row, and their weights are never read."""
        g, step = self, 1 / UINT8_MAX
        peaks = g.node("ReduceMax", x, g.sizes([0]), keepdims=0)
        least = g.node("Min", g.node("ReduceMax", peaks), 0.49 * step)  # One class at least.
        classes = g.reshape(g.node("NonZero", g.node("GreaterOrEqual", peaks, least)), [-1])
        # A row's levels add up to about 255, so no pair of them can saturate either.
        rows = g.node("QuantizeLinear", g.node("Gather", x, classes, axis=1), step)
        return self._matmul(rows, step, 0, g.node("Gather", levels, classes), scales)

    def _matmul(self, x: Tensor, step: float, zero: int, levels: Tensor, scales: Tensor) -> Tensor:
        inputs = x, levels, step, scales, np.array(zero, np.uint8)
        return self.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")


def quantize_weight(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round `[outputs, inputs]` to int8 levels, with a scale for each output.

    An x86 processor without VNNI adds the products of neighbouring inputs in 16 bits, which
    saturate. Activations reach 255, so the scale also keeps the sum of each pair of levels within
    ±128. Every processor then computes the exact product.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    peaks = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1, initial=1e-12))
    scales = peaks / np.float32(INT8_MAX)
    return np.rint(weight / scales[:, None]).astype(np.int8), scales
