"""Matrix products in int8, as ONNX nodes.

Each row of the input has a scale of its own, so that no frame, lane or padding coarsens another.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from wordspan.arrays import Floats
from wordspan.graph.ops import Size, Tensor
from wordspan.graph.quantize import quantize_weight

if TYPE_CHECKING:
    from wordspan.graph.onnx import OnnxGraph

UINT8_MAX = 255
# The level that stands for zero. An activation hardly goes below it, so that takes a low one, and
# gains most of a bit where the rounding matters most.
CENTRED, LOPSIDED = 128, 32


@dataclass(frozen=True)
class _Rows:
    levels: Tensor
    scales: Tensor
    zero: int


@dataclass(frozen=True)
class Int8:
    graph: OnnxGraph
    activations: set[Tensor] = field(default_factory=set)
    """The results of SiLU and ReLU."""
    probabilities: set[Tensor] = field(default_factory=set)
    _rows: dict[Tensor, _Rows] = field(default_factory=dict)

    def linear(self, x: Tensor, weight: Floats) -> Tensor:
        levels, scales = quantize_weight(weight)
        constants = self.graph.constant(levels.T), self.graph.constant(scales)
        if x in self.probabilities:
            return self._sparse_product(x, *constants)
        return self._product(self._quantized(x, weight.shape[1]), *constants)

    def matmul_columns(self, x: Tensor, table: Floats, start: Size, stop: Size) -> Tensor:
        g, by_column = self.graph, table.swapaxes(-1, -2)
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
            g, zero = self.graph, LOPSIDED if x in self.activations else CENTRED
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
        g, step = self.graph, 1 / UINT8_MAX
        peaks = g.node("ReduceMax", x, g.sizes([0]), keepdims=0)
        least = g.node("Min", g.node("ReduceMax", peaks), 0.49 * step)  # One class at least.
        classes = g.reshape(g.node("NonZero", g.node("GreaterOrEqual", peaks, least)), [-1])
        # A row's levels add up to about 255, so no pair of them can saturate either.
        rows = g.node("QuantizeLinear", g.node("Gather", x, classes, axis=1), step)
        return self._matmul(rows, step, 0, g.node("Gather", levels, classes), scales)

    def _matmul(self, x: Tensor, step: float, zero: int, levels: Tensor, scales: Tensor) -> Tensor:
        inputs = x, levels, step, scales, np.array(zero, np.uint8)
        return self.graph.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
