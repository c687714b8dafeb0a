"""What the emitter writes and the session reads: a list of steps, and weights in panels.

A panel holds the weights of 16 outputs, in the order in which every instruction set reads them.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats

PANEL_COLUMNS, BLOCK_INPUTS, CONVOLVED_CHANNELS = 16, 128, 32
ALIGNMENT_BYTES = 64  # Of each array. A row of a panel is then one cache line.
MAX_ADDENDS = 2  # To the scores of attention.
MAX_LEVEL, ZERO_LEVEL = 127, 128
MAX_WEIGHT_NORM = 200 - 4  # Of those in one 16-bit sum. quantize.c gives the reason.
LENGTHS = "lengths"
"""The value that holds each window's rows in the first input."""


@dataclass(frozen=True)
class Step:
    """`result = op(*inputs, **operands, **attributes)`. Values go by their names."""

    op: str
    inputs: tuple[str, ...]
    operands: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    body: "Program | None" = None
    result: str = ""

    @property
    def reads(self) -> tuple[str, ...]:
        return *self.inputs, *self.operands.values()


@dataclass(frozen=True)
class Program:
    inputs: list[str]
    steps: list[Step]
    outputs: dict[str, str]


@dataclass(frozen=True)
class Stored:
    """An array in the file of weights."""

    shape: tuple[int, ...]
    dtype: str
    offset: int


@dataclass(frozen=True)
class Package:
    program: Program
    constants: dict[str, Stored | int]
    packs: bool


def padded(array: Floats, axis: int, multiple: int) -> Floats:
    widths = [(0, 0)] * array.ndim
    widths[axis] = 0, -array.shape[axis] % multiple
    return np.pad(array, widths)


def float_panels(weight: Floats, bias: Floats | None) -> tuple[Floats, Floats]:
    """From `[outputs, inputs]` to the panels, and each output's scale and bias."""
    weight = padded(weight, 0, PANEL_COLUMNS)
    panels = weight.reshape(-1, PANEL_COLUMNS, weight.shape[1]).swapaxes(1, 2)
    return np.ascontiguousarray(panels), _affine(np.ones(len(weight), np.float32), bias)


def int8_panels(weight: Floats, bias: Floats | None) -> tuple[NDArray[np.uint8], Floats]:
    weight = padded(padded(weight, 0, PANEL_COLUMNS), 1, BLOCK_INPUTS)
    pairs = np.square(weight[:, ::2]) + np.square(weight[:, 1::2])
    squares = np.einsum("obph->obh", pairs.reshape(len(weight), -1, BLOCK_INPUTS // 4, 2))
    norms, peaks = np.sqrt(squares.max(axis=(1, 2))), np.abs(weight).max(axis=1, initial=1e-12)
    scales = np.maximum(norms / MAX_WEIGHT_NORM, peaks / MAX_LEVEL)
    levels = (np.rint(weight / scales[:, None]) + ZERO_LEVEL).astype(np.uint8)
    panels = levels.reshape(-1, PANEL_COLUMNS, weight.shape[1] // 4, 4).swapaxes(1, 2)
    return np.ascontiguousarray(panels), _affine(scales, bias)


def _affine(scales: Floats, bias: Floats | None) -> Floats:
    biases = np.zeros_like(scales) if bias is None else padded(bias, 0, PANEL_COLUMNS)
    return np.stack([scales, biases])
