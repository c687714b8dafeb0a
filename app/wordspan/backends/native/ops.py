"""What the steps run. Arithmetic is the kernels'. The rest is numpy's, and mostly makes views."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.backends.native.emitter_format import BLOCK_INPUTS, MAX_ADDENDS, PANEL_COLUMNS, padded
from wordspan.backends.native.team import call

Array = NDArray[Any]

# As kernels.h has them.
FUNCTIONS = None, "relu", "silu", "gelu", "sigmoid", "layer_norm", "softmax", "log_softmax"
OPERANDS = "residual", "factor", "mask"
BLOCK = np.dtype((np.void, BLOCK_INPUTS + 8))


def transform(
    x: Floats, *norm: Floats, function: str | None = None, quantizes: bool = False
) -> Array:
    """`norm` is a layer norm's weight, bias and epsilon. Blocks have one axis for all the rows."""
    _require(not norm or len(norm[0]) == x.shape[-1])
    rows = _dense_rows(x.reshape(-1, x.shape[-1]))
    out = _blocks(*rows.shape) if quantizes else np.empty(rows.shape, np.float32)
    call("transform", rows, out, *norm or [None] * 3, FUNCTIONS.index(function), quantizes)
    return out if quantizes else out.reshape(x.shape)


quantize = partial(transform, quantizes=True)


def _blocks(rows: int, width: int) -> Array:
    """`[rows, blocks]`, with the rows side by side in memory, as a product reads them."""
    return np.empty((-(-width // BLOCK_INPUTS), rows), BLOCK).T


def linear(
    x: Array,
    panels: Array,
    affine: Floats,
    width: int,
    function: str | None = None,
    quantizes: bool = False,
    **operands: Floats,
) -> Array:
    """`x` is floats or blocks, to suit the panels. `operands` have the roles of `OPERANDS`."""
    x, shape = x if x.dtype == BLOCK else np.ascontiguousarray(x), (len(x), width)
    _require(x.shape[1] * (BLOCK_INPUTS // 4 if x.dtype == BLOCK else 1) == panels.shape[1])
    out = _blocks(*shape) if quantizes else np.empty(shape, np.float32)
    others = [_broadcast(operands[role], shape) if role in operands else None for role in OPERANDS]
    call("linear", x, out, panels, affine, *others, FUNCTIONS.index(function), 0, width, quantizes)
    return out


def matmul_columns(x: Floats, panels: Array, affine: Floats, start: int, stop: int) -> Floats:
    """If there are several tables, their axes are the first of `x`."""
    blocks, out = quantize(x), np.empty((*x.shape[:-1], stop - start), np.float32)
    _require(0 <= start <= stop <= affine.shape[2])
    _require(blocks.shape[1] * BLOCK_INPUTS // 4 == panels.shape[2])
    parts = (rows.reshape(len(panels), -1, rows.shape[-1]) for rows in (blocks, out))
    for arrays in zip(*parts, panels, affine, strict=True):
        call("linear", *arrays, None, None, None, 0, start, stop - start, False)
    return out


def attention(queries: Floats, keys: Floats, values: Floats, *addends: Floats) -> Floats:
    (batch, heads, length, depth), count = queries.shape, keys.shape[3]
    _require((keys.shape[:3], values.shape[:3]) == ((batch, heads, depth), (batch, heads, count)))
    # Laid out as the next layer reads it, with a query's heads side by side.
    out = np.empty((batch, length, heads, values.shape[3]), np.float32).swapaxes(1, 2)
    terms = [_broadcast(addend, (batch, heads, length, count)) for addend in addends]
    absent = [None] * (MAX_ADDENDS - len(terms))
    call("attention", _dense_rows(queries), _panels(keys), _panels(values), out, *terms, *absent)
    return out


def _panels(x: Floats) -> Floats:
    *batch, depth, columns = x.shape
    shape = *batch, -(-columns // PANEL_COLUMNS), depth, PANEL_COLUMNS
    # A row of a panel is one cache line, if it starts on one.
    room = np.empty(math.prod(shape) + PANEL_COLUMNS, np.float32)
    panels = np.ndarray(shape, np.float32, room, -room.ctypes.data % (4 * PANEL_COLUMNS))
    call("pack", x, panels)
    return panels


def channels_last(x: Floats) -> Floats:
    return _dense_rows(x[0].transpose(1, 2, 0))


def conv2d(
    pixels: Floats,
    taps: Floats,
    bias: Floats,
    channels: int,
    stride: int,
    is_depthwise: int,
    function: str | None = None,
) -> Floats:
    _require(pixels.shape[2] == (channels if is_depthwise else taps.shape[2]))
    if is_depthwise and channels < len(bias):
        pixels = padded(pixels, 2, len(bias))
    out = np.empty((*(-(-size // stride) for size in pixels.shape[:2]), len(bias)), np.float32)
    call("convolution", pixels, out, taps, bias, stride, is_depthwise, FUNCTIONS.index(function))
    return out.transpose(2, 0, 1)[None, :channels]


def pointwise_conv(
    pixels: Floats, panels: Array, affine: Floats, channels: int, function: str | None = None
) -> Floats:
    out = linear(quantize(pixels), panels, affine, channels, function)
    return out.reshape(*pixels.shape[:2], channels).transpose(2, 0, 1)[None]


def pad_rows(x: Floats, count: int) -> Floats:
    return np.concatenate([x, np.zeros((count, x.shape[1]), x.dtype)]) if count else x


def _dense_rows(x: Array) -> Array:
    """The kernels take any strides but along the last axis."""
    return x if x.strides[-1:] == (x.itemsize,) else np.ascontiguousarray(x)


def _broadcast(x: Floats, shape: tuple[int, ...]) -> Floats:
    return _dense_rows(x) if x.shape == shape else np.broadcast_to(_dense_rows(x), shape)


def _require(shapes_agree: bool) -> None:
    """The kernels would read past an array's end."""
    if not shapes_agree:
        raise ValueError("An input's shape does not suit the graph.")


OPS: dict[str, Callable[..., Any]] = {
    **{op.__name__: op for op in (transform, linear, matmul_columns, attention)},
    **{op.__name__: op for op in (channels_last, conv2d, pointwise_conv, pad_rows, np.tanh, min)},
    "size": lambda x, axis: x.shape[axis],
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "matmul")},
    "transpose": np.ndarray.transpose,
    "reshape": np.ndarray.reshape,
    "concat": lambda *xs, axis: np.concatenate(xs, axis),
    "slice": lambda x, axis, *bounds: x[(slice(None),) * (axis % x.ndim) + (slice(*bounds),)],
}
