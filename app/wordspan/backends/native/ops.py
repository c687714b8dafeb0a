"""What each step adds to a plan. Many only make a view, which the kernels read as it is."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from wordspan.backends.native.emitter_format import BLOCK_INPUTS, MAX_ADDENDS, PANEL_COLUMNS
from wordspan.backends.native.plan import Plan
from wordspan.backends.native.views import FLOAT_BYTES, View, empty, empty_like, require

# As the kernels have them.
FUNCTIONS = None, "relu", "silu", "gelu", "sigmoid", "tanh", "layer_norm", "softmax", "log_softmax"
OPERATIONS = "copy", "add", "mul"
OPERANDS = "residual", "factor", "mask"
SPARE_BLOCKS = 15  # AMX reads sixteen rows at a time.
SHORT_ROW = 8


def transform(
    plan: Plan, x: View, *norm: View, function: str | None = None, quantizes: bool = False
) -> View:
    """`norm` is a layer norm's weight, bias and epsilon. Blocks have one axis for all the rows."""
    require(not norm or norm[0].shape == x.shape[-1:])
    rows = _dense_rows(plan, reshape(plan, x, -1, x.shape[-1]))
    out = _blocks(plan, *rows.shape) if quantizes else empty(rows.shape)
    plan.call("transform", rows, out, *norm or [None] * 3, FUNCTIONS.index(function), quantizes)
    return out if quantizes else reshape(plan, out, *x.shape)


quantize = partial(transform, quantizes=True)


def _blocks(plan: Plan, rows: int, width: int) -> View:
    """`[rows, blocks]`, with the rows side by side in memory, as a product reads them."""
    return empty((-(-width // BLOCK_INPUTS), rows), plan.block_bytes, SPARE_BLOCKS).transposed(1, 0)


def linear(
    plan: Plan,
    x: View,
    panels: View,
    affine: View,
    width: int,
    function: str | None = None,
    quantizes: bool = False,
    **operands: View,
) -> View:
    """`x` is floats or blocks, to suit the panels. `operands` have the roles of `OPERANDS`."""
    is_float, shape = x.itemsize == FLOAT_BYTES, (x.shape[0], width)
    require(x.shape[1] * (1 if is_float else BLOCK_INPUTS // 4) == panels.shape[1])
    x = dense(plan, x) if is_float else x
    out = _blocks(plan, *shape) if quantizes else empty(shape)
    others = [operands.get(role) and _broadcast(plan, operands[role], shape) for role in OPERANDS]
    numbers = FUNCTIONS.index(function), 0, width, quantizes
    plan.call("linear", x, out, panels, affine, *others, *numbers)
    return out


def matmul_columns(plan: Plan, x: View, panels: View, affine: View, start: int, stop: int) -> View:
    """If there are several tables, their axes are the first of `x`."""
    blocks, out = quantize(plan, x), empty((*x.shape[:-1], stop - start))
    require(0 <= start <= stop <= affine.shape[2])
    require(blocks.shape[1] * BLOCK_INPUTS // 4 == panels.shape[2])
    tables = panels.shape[0]
    by_table = [reshape(plan, rows, tables, -1, rows.shape[-1]) for rows in (blocks, out)]
    for table in range(tables):
        arrays = (array.part(table) for array in (*by_table, panels, affine))
        plan.call("linear", *arrays, None, None, None, 0, start, stop - start, False)
    return out


def attention(plan: Plan, queries: View, keys: View, values: View, *addends: View) -> View:
    (batch, heads, length, depth), count = queries.shape, keys.shape[3]
    require((keys.shape[:3], values.shape[:3]) == ((batch, heads, depth), (batch, heads, count)))
    # Laid out as the next layer reads it, with a query's heads side by side.
    out = empty((batch, length, heads, values.shape[3])).transposed(0, 2, 1, 3)
    terms = [_broadcast(plan, addend, (batch, heads, length, count)) for addend in addends]
    inputs = _dense_rows(plan, queries), _panels(plan, keys), _panels(plan, values)
    plan.call("attention", *inputs, out, *terms, *[None] * (MAX_ADDENDS - len(terms)))
    return out


def _panels(plan: Plan, x: View) -> View:
    *batch, depth, columns = x.shape
    panels = empty((*batch, -(-columns // PANEL_COLUMNS), depth, PANEL_COLUMNS))
    plan.call("pack", x, panels)
    return panels


def channels_last(plan: Plan, x: View) -> View:
    return _dense_rows(plan, x.part(0).transposed(1, 2, 0))


def _channels_first(plan: Plan, pixels: View) -> View:
    return reshape(plan, pixels, 1, *pixels.shape).transposed(0, 3, 1, 2)


def conv2d(
    plan: Plan,
    pixels: View,
    taps: View,
    bias: View,
    channels: int,
    stride: int,
    is_depthwise: int,
    function: str | None = None,
) -> View:
    require(pixels.shape[2] == (channels if is_depthwise else taps.shape[2]))
    if is_depthwise:
        pixels = _dense_rows(plan, pad(plan, pixels, bias.shape[0] - channels, axis=2))
    out = empty((*(-(-size // stride) for size in pixels.shape[:2]), bias.shape[0]))
    numbers = stride, is_depthwise, FUNCTIONS.index(function)
    plan.call("convolution", pixels, out, taps, bias, *numbers)
    return _channels_first(plan, out.sliced(2, 0, channels))


def pointwise_conv(
    plan: Plan, pixels: View, panels: View, affine: View, channels: int, function: str | None = None
) -> View:
    out = linear(plan, quantize(plan, pixels), panels, affine, channels, function)
    return _channels_first(plan, reshape(plan, out, *pixels.shape[:2], channels))


def combine(plan: Plan, x: View, y: View, operation: str) -> View:
    """`x + y` or `x * y`, which broadcast."""
    sizes = zip_longest(reversed(x.shape), reversed(y.shape), fillvalue=1)
    shape = tuple(map(max, sizes))[::-1]
    x, y = (y, x) if y.shape == shape != x.shape else (x, y)
    x, y = x.broadcast(shape), y.broadcast(shape)
    return _elementwise(plan, operation, empty_like(x, shape), x, y)


def concat(plan: Plan, *xs: View, axis: int) -> View:
    if len(xs) == 1:
        return xs[0]
    out, start = empty_like(xs[0], _resized(xs[0], axis, sum(x.shape[axis] for x in xs))), 0
    for x in xs:
        _elementwise(plan, "copy", out.sliced(axis, start, start := start + x.shape[axis]), x)
    return out


def pad(plan: Plan, x: View, count: int, axis: int = 0) -> View:
    """With `count` zeros at the end."""
    if not count:
        return x
    out = empty_like(x, _resized(x, axis, (length := x.shape[axis]) + count))
    _elementwise(plan, "copy", out.sliced(axis, 0, length), x)
    _elementwise(plan, "copy", out.sliced(axis, length, length + count))
    return out


def _resized(x: View, axis: int, size: int) -> Sequence[int]:
    shape = list(x.shape)
    shape[axis] = size
    return shape


def reshape(plan: Plan, x: View, *shape: int) -> View:
    return x.reshaped(*shape) or reshape(plan, _copy(plan, x), *shape)


def dense(plan: Plan, x: View) -> View:
    return x if x.is_dense else _copy(plan, x)


def _dense_rows(plan: Plan, x: View) -> View:
    """The kernels take any strides but along the last axis."""
    return x if not x.shape or x.strides[-1] == x.itemsize else _copy(plan, x)


def _broadcast(plan: Plan, x: View, shape: tuple[int, ...]) -> View:
    return (x if x.shape[-1:] == (1,) else _dense_rows(plan, x)).broadcast(shape)


def _copy(plan: Plan, x: View) -> View:
    return _elementwise(plan, "copy", empty(x.shape), x)


def _elementwise(
    plan: Plan, operation: str, out: View, x: View | None = None, y: View | None = None
) -> View:
    """The kernel goes along rows. Those are the closest in memory of the axes that aren't short."""
    require(not x or x.shape == out.shape)
    shape, strides = out.shape, out.strides
    axes = sorted(range(len(shape)), key=lambda axis: (min(shape[axis], SHORT_ROW), -strides[axis]))
    arrays = (array and array.transposed(*axes) for array in (out, x, y))
    plan.call("elementwise", *arrays, OPERATIONS.index(operation))
    return out


def arithmetic(plan: Plan, a: int, b: int, operation: str) -> int:
    """Of two sizes."""
    return min(a, b) if operation == "min" else int(getattr(operator, operation)(a, b))


OPS: dict[str, Callable[..., Any]] = {
    **{op.__name__: op for op in (transform, linear, matmul_columns, attention, combine)},
    **{op.__name__: op for op in (channels_last, conv2d, pointwise_conv)},
    **{op.__name__: op for op in (concat, pad, reshape, arithmetic)},
    "size": lambda plan, x, axis: x.shape[axis],
    "transpose": lambda plan, x, *axes: x.transposed(*axes),
    "slice": lambda plan, x, *bounds: x.sliced(*bounds),
}
