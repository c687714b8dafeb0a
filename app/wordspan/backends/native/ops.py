"""What the steps run. Arithmetic is the kernels'. The rest is numpy's, and mostly makes views."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.backends.native.emitter_format import BLOCK_INPUTS, PANEL_COLUMNS
from wordspan.backends.native.team import call

Array = NDArray[Any]

# As kernels.h has them.
FUNCTIONS = None, "relu", "silu", "sigmoid", "layer_norm", "softmax", "log_softmax"
BLOCK = np.dtype((np.void, BLOCK_INPUTS + 8))


def transform(x: Floats, *norm: Floats, function: str) -> Floats:
    return _by_row("transform_rows", x, np.empty(x.shape, np.float32), norm, function)


def quantize(x: Floats, *norm: Floats, function: str | None = None) -> Array:
    blocks = np.empty((*x.shape[:-1], -(-x.shape[-1] // BLOCK_INPUTS)), BLOCK)
    return _by_row("quantize_rows", x, blocks, norm, function)


def _by_row(
    kernel: str, x: Floats, out: Array, norm: tuple[Floats, ...], function: str | None
) -> Array:
    """`norm` is a layer norm's weight, bias and epsilon."""
    _require(not norm or len(norm[0]) == x.shape[-1])
    rows, out_rows = _dense_rows(x.reshape(-1, x.shape[-1])), out.reshape(-1, out.shape[-1])
    call(kernel, rows, out_rows, *norm or [None] * 3, FUNCTIONS.index(function))
    return out


def linear(
    x: Array,
    panels: Array,
    affine: Floats,
    width: int,
    function: str | None = None,
    residual: Floats | None = None,
    factor: Floats | None = None,
    mask: Floats | None = None,
) -> Floats:
    """`x` is floats or blocks, to suit the panels."""
    _require(x.shape[1] * (BLOCK_INPUTS // 4 if x.dtype == BLOCK else 1) == panels.shape[1])
    out = np.empty((len(x), width), np.float32)
    operands = [y if y is None else _broadcast(y, out.shape) for y in (residual, factor, mask)]
    call("linear", _dense_rows(x), out, panels, affine, *operands, FUNCTIONS.index(function), 0)
    return out


def matmul_columns(x: Array, panels: Array, affine: Floats, start: int, stop: int) -> Floats:
    """The tables' axes are the first of `x`."""
    (first, skipped), end = divmod(start, PANEL_COLUMNS), -(-stop // PANEL_COLUMNS)
    _require(0 <= first <= end <= panels.shape[1] and x.shape[-1] * BLOCK_INPUTS // 4 == panels.shape[2])
    out = np.empty((*x.shape[:-1], stop - start), np.float32)
    matrices = (array.reshape(len(panels), -1, array.shape[-1]) for array in (x, out))
    for arrays in zip(*matrices, panels[:, first:end], affine[:, first:end], strict=True):
        call("linear", *arrays, None, None, None, 0, skipped)
    return out


def attention(queries: Floats, keys: Floats, values: Floats, *addends: Floats) -> Floats:
    batch, heads, length, depth = queries.shape
    _require(keys.shape[:3] == (batch, heads, depth) and values.shape[:3] == (batch, heads, keys.shape[3]))
    # Laid out as the next layer reads it, with a query's heads side by side.
    out = np.empty((batch, length, heads, values.shape[3]), np.float32).swapaxes(1, 2)
    terms = [_broadcast(addend, (batch, heads, length, keys.shape[3])) for addend in addends]
    call("attention", _dense_rows(queries), _panels(keys), _panels(values), out, *terms, None, None)
    return out


def _panels(x: Floats) -> Floats:
    *batch, depth, columns = x.shape
    panels = np.empty((*batch, -(-columns // PANEL_COLUMNS), depth, PANEL_COLUMNS), np.float32)
    call("pack", x, panels)
    return panels


def conv2d(
    x: Floats,
    taps: Floats,
    bias: Floats,
    channels: int,
    stride: int,
    is_depthwise: bool,
    function: str | None = None,
) -> Floats:
    """In memory an image's channels come last, so from one layer to the next nothing moves."""
    _require(x.shape[1] == (channels if is_depthwise else taps.shape[2]))
    out = np.empty((*(-(-size // stride) for size in x.shape[2:]), channels), np.float32)
    pixels, index = _dense_rows(x[0].transpose(1, 2, 0)), FUNCTIONS.index(function)
    call("convolution", pixels, out, taps, bias, stride, is_depthwise, index)
    return out.transpose(2, 0, 1)[None]


def pointwise_conv(
    x: Floats, panels: Array, affine: Floats, channels: int, function: str | None = None
) -> Floats:
    pixels = quantize(x[0].transpose(1, 2, 0).reshape(-1, x.shape[1]))
    out = linear(pixels, panels, affine, channels, function)
    return out.reshape(*x.shape[2:], channels).transpose(2, 0, 1)[None]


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


KERNELS = transform, quantize, linear, matmul_columns, attention, conv2d, pointwise_conv, pad_rows
OPS: dict[str, Callable[..., Any]] = {
    **{op.__name__: op for op in (*KERNELS, np.size, np.tanh, min)},
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "matmul")},
    "transpose": np.ndarray.transpose,
    "reshape": np.ndarray.reshape,
    "concat": lambda *xs, axis: np.concatenate(xs, axis),
    "slice": lambda x, axis, *bounds: x[(slice(None),) * (axis % x.ndim) + (slice(*bounds),)],
}
