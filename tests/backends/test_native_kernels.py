"""Each kernel of each instruction set against numpy, at odd sizes and extreme values."""

import hypothesis
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from support.kernels import EMULATED, REAL, Ops, opened
from wordspan.backends.native import emitter_format as layout

FUNCTIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * special.expit(x),
    "gelu": lambda x: x * special.ndtr(x),
    "sigmoid": special.expit,
    "tanh": np.tanh,
}
ROW_FUNCTIONS = {
    "softmax": lambda x: special.softmax(x, -1),
    "log_softmax": lambda x: special.log_softmax(x, -1),
}

EXAMPLES = 30
rngs = st.integers(0, 2**32).map(np.random.default_rng)
sizes = st.integers(1, 20) | st.integers(90, 300)
functions = st.sampled_from(list(FUNCTIONS))


@pytest.fixture(scope="module", params=[*REAL, *EMULATED])
def ops(request):
    with opened(request.param) as kernels:
        yield Ops(kernels, threads=3)


def given(*strategies):
    return lambda test: settings(max_examples=EXAMPLES)(hypothesis.given(*strategies)(test))


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def rounded_rows(blocks):
    return (blocks["levels"] * blocks["scale"][..., None].astype(float)).reshape(len(blocks), -1)


def rounded_weights(panels, affine):
    return (panels.swapaxes(1, 2).reshape(affine.shape[1], -1) - 128.0) * affine[0, :, None]


def shares_scales(ops):
    """AMX does, and only its blocks are in whole cache lines."""
    return ops.block.itemsize % 64 == 0


def assert_close(found, expected, magnitude=1.0):
    assert found.shape == expected.shape
    assert (abs(found - expected) <= 2e-5 * (abs(expected) + magnitude)).all()


def hard_rows(rng, width):
    """Those that fill a 16-bit sum soonest, above all when they meet their like."""
    index, dense = np.arange(width), normal(rng, width)
    patterns = [index % 128 < n for n in (1, 2, 3, 4, 8, 128)] + [index % 4 < 2, index % 4 == 0]
    patterns += [(-1) ** index, (-1) ** (index // 2), dense, np.sign(dense), dense**5, 0 * index]
    return np.vstack([patterns, np.negative(patterns, dtype=float)]).astype(np.float32)


@given(rngs, sizes | st.just(4096), st.sampled_from([1e-9, 1.0, 3e4, 1e15]))
def test_no_input_makes_a_sum_saturate_or_wrap(ops, rng, depth, loudness):
    weight = hard_rows(rng, depth)
    blocks, packed = ops.quantize(weight * np.float32(loudness)), layout.int8_panels(weight, None)
    x, w = rounded_rows(blocks), rounded_weights(*packed)[: len(weight)]
    assert_close(ops.linear(blocks, *packed, len(weight)), x @ w.T, abs(x) @ abs(w).T)


@given(rngs, sizes)
def test_rounding_moves_a_value_by_at_most_half_a_step_of_its_own_block(ops, rng, width):
    x = layout.padded(hard_rows(rng, width), 1, 128) * np.float32(10.0 ** rng.integers(-6, 6))
    errors = abs(rounded_rows(ops.quantize(x[:, :width])) - x)
    peaks = abs(x).reshape(len(x), -1, 128).max(2).repeat(128, 1)
    if shares_scales(ops):  # It rounds twice, and then by the peak of up to four blocks.
        assert (errors <= 0.5001 / 127 * (peaks + peaks.max(1, keepdims=True))).all()
    else:  # On AVX2, a step is coarsest where all 128 values are as large as the peak.
        assert (errors <= 0.5001 * 8 / 159 * peaks).all()


def test_an_outlier_coarsens_only_its_own_block(ops):
    x, reach = normal(np.random.default_rng(0), 50, 1024), 512 if shares_scales(ops) else 128
    x[:, 0] = 1e4
    assert (rounded_rows(ops.quantize(x)) - x)[:, reach:].std() < 0.02


@given(
    rngs,
    sizes,
    sizes | st.just(700),
    sizes | st.just(700),
    functions,
    st.booleans(),
    st.sets(st.integers(0, 2)),
)
def test_a_product_with_all_that_is_fused_into_it(ops, rng, m, k, n, function, in_int8, roles):
    x, weight, bias = normal(rng, m, k), normal(rng, n, k), normal(rng, n)
    rows, exact_x, exact_w, packed = x, x.astype(float), weight, layout.float_panels(weight, bias)
    if in_int8:
        rows, packed = ops.quantize(x), layout.int8_panels(weight, bias)
        exact_x, exact_w = rounded_rows(rows), rounded_weights(*packed)[:n]
        assert abs(exact_w[:, :k] - weight).max() < 0.03
    each = [("residual", normal(rng, n)), ("factor", normal(rng, n, m).T), ("mask", x[:, :1])]
    operands = dict(each[role] for role in roles)
    expected = FUNCTIONS[function](exact_x @ exact_w.T + bias) * operands.get("factor", 1)
    expected = expected * operands.get("mask", 1) + operands.get("residual", 0)
    found = ops.linear(rows, *packed, n, function, **operands)
    assert_close(found, expected, magnitude=10)
    fused = ops.linear(rows, *packed, n, function, quantizes=True, **operands)
    assert np.array_equal(fused, ops.quantize(found))


@given(rngs, sizes, st.integers(1, 3), st.integers(1, 40), st.data())
def test_a_product_with_some_columns_of_each_heads_table(ops, rng, columns, heads, rows, data):
    start = data.draw(st.integers(0, columns - 1))
    stop = data.draw(st.integers(start + 1, columns))
    x = normal(rng, 1, rows, heads, 150).swapaxes(1, 2)
    packed = [layout.int8_panels(normal(rng, columns, 150), None) for _ in range(heads)]
    tables = np.stack([rounded_weights(*pair).T for pair in packed])
    expected = rounded_rows(ops.quantize(x)).reshape(1, heads, rows, -1) @ tables[..., start:stop]
    found = ops.matmul_columns(x, *map(np.stack, zip(*packed, strict=True)), start, stop)
    assert_close(found, expected)


@given(rngs, sizes, st.sampled_from([1, 30, 1e30]), st.sampled_from([*FUNCTIONS, *ROW_FUNCTIONS]))
def test_functions_of_a_row(ops, rng, width, loudness, function):
    x = (normal(rng, width, 2, 5) * np.float32(loudness)).T
    expected = (FUNCTIONS | ROW_FUNCTIONS)[function](x.astype(float))
    assert_close(ops.transform(x, function=function), expected, max(0.1, 1e-20 * loudness))


@given(rngs, sizes, st.sampled_from([0, 1, 3e4]))
def test_layer_norm_alone_and_with_rounding(ops, rng, width, loudness):
    x = normal(rng, 9, width) * np.float32(loudness) if width > 4 else np.ones((9, width), "f")
    norm = normal(rng, width), normal(rng, width), np.array(1e-5, np.float32)
    centred = x - x.mean(1, float, keepdims=True)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * norm[0] + norm[1]
    assert_close(found := ops.transform(x, *norm, function="layer_norm"), expected)
    assert np.array_equal(ops.quantize(x, *norm, function="layer_norm"), ops.quantize(found))


def test_improbable_classes_are_dropped_and_leave_other_rows_alone(ops):
    logits = np.zeros((13, 1000), np.float32)
    logits[np.arange(13), np.arange(13) * 70] = 20
    weight = normal(np.random.default_rng(0), 40, 1000)
    blocks = ops.quantize(logits, function="softmax")
    assert (blocks["scale"] > 0).sum(1).tolist() == [4 if shares_scales(ops) else 1] * 13
    found = ops.linear(blocks, *layout.int8_panels(weight, None), 40)
    np.testing.assert_allclose(found, weight.T[np.arange(13) * 70], atol=0.03)


@given(rngs, st.integers(1, 60), sizes, st.integers(1, 40), st.integers(0, 2))
def test_attention(ops, rng, length, count, depth, terms):
    queries, keys, values = (
        normal(rng, 2, n, 3, depth).swapaxes(1, 2) for n in (length, count, count)
    )
    masked = np.float32(-1e4) * (np.arange(count) > count // 2)
    addends = [5 * normal(rng, 2, 3, length, 2 * count)[..., :count], masked][:terms]
    keys, values = keys.swapaxes(2, 3), values[..., : depth // 2 + 1]
    expected = special.softmax(queries.astype(float) @ keys + sum(addends), -1) @ values
    assert_close(ops.attention(queries, keys, values, *addends), expected)


@given(
    rngs,
    st.tuples(st.integers(1, 14), st.integers(1, 14)),
    st.sampled_from([(3, 3), (7, 1), (9, 1), (1, 5), (5, 7)]),
    st.sampled_from([1, 5, 32, 70]),
    st.integers(1, 3),
    st.booleans(),
    functions,
)
def test_convolution(ops, rng, image, size, channels, stride, is_depthwise, function):
    x = normal(rng, *image, channels if is_depthwise else 2)
    taps, bias = normal(rng, *size, 1 if is_depthwise else 2, channels), normal(rng, channels)
    padded = np.pad(x.astype(float), [(n // 2, n // 2) for n in (*size, 0)])
    patches = sliding_window_view(padded, size, (0, 1))[::stride, ::stride]
    sums = np.einsum("hwcij,ijkc->hwc" if is_depthwise else "hwkij,ijkc->hwc", patches, taps)
    arrays = (layout.padded(array, -1, layout.CONVOLVED_CHANNELS) for array in (taps, bias))
    found = ops.conv2d(x, *arrays, channels, stride, is_depthwise, function)
    assert_close(found[0].transpose(1, 2, 0), FUNCTIONS[function](sums + bias))


@pytest.mark.parametrize("function", [*FUNCTIONS, *ROW_FUNCTIONS])
@pytest.mark.parametrize("column", [0, 3, 127, 199])
def test_a_value_that_is_no_number_spoils_its_own_row_and_no_other(ops, function, column):
    rng = np.random.default_rng(0)
    x, packed = normal(rng, 8, 200), layout.int8_panels(normal(rng, 20, 200), None)
    x[2, column] = np.nan
    found = ops.linear(ops.quantize(x, function=function), *packed, 20, "relu")
    assert np.isnan(found).all(1).tolist() == np.isnan(found).any(1).tolist() == [*np.eye(8)[2]]


def test_an_input_of_the_wrong_shape_is_refused_before_a_kernel_reads_it(ops):
    x, weight = np.ones((4, 100), np.float32), np.ones((16, 300), np.float32)
    with pytest.raises(ValueError, match="shape"):
        ops.linear(ops.quantize(x), *layout.int8_panels(weight, None), 16)
    with pytest.raises(ValueError, match="shape"):
        ops.linear(x, *layout.float_panels(weight, None), 16)
    with pytest.raises(ValueError, match="shape"):
        ops.linear(weight, *layout.float_panels(weight, None), 16, residual=x)
    with pytest.raises(ValueError, match="shape"):
        ops.transform(weight, x[0], x[0], x[0, :1], function="layer_norm")


@given(rngs, sizes, sizes, st.integers(1, 40))
def test_a_row_is_the_same_alone_in_company_and_on_any_count_of_threads(ops, rng, m, k, n):
    x, weight, row = normal(rng, m, k), normal(rng, n, k), rng.integers(m)
    alone = Ops(ops.kernels, threads=1)
    for pack, prepare in (layout.int8_panels, ops.quantize), (layout.float_panels, np.array):
        whole = ops.linear(prepare(x), *pack(weight, None), n, "silu")
        assert (
            alone.linear(prepare(x[row, None]), *pack(weight, None), n, "silu") == whole[row]
        ).all()


@st.composite
def strided(draw, shape):
    """With its axes in any order in memory, and gaps between its values."""
    axes = draw(st.permutations(range(len(shape))))
    steps = [draw(st.integers(1, 2)) for _ in shape]
    whole = normal(draw(rngs), *(shape[axis] * steps[axis] for axis in axes))
    return whole.transpose(np.argsort(axes))[tuple(slice(None, None, step) for step in steps)]


@given(st.lists(st.sampled_from([1, 2, 3, 20]), min_size=1, max_size=4), st.data())
def test_sums_products_and_copies_at_any_strides(ops, shape, data):
    x, same = data.draw(strided(shape)), data.draw(strided(shape))
    axis = data.draw(st.integers(0, len(shape) - 1))
    y = data.draw(strided([data.draw(st.sampled_from([1, n])) for n in shape[axis:]]))
    assert np.array_equal(ops.combine(y, x, "add"), x + y)
    assert np.array_equal(ops.combine(x, y, "mul"), x * y)
    assert np.array_equal(ops.concat(x, same, axis=axis), np.concatenate([x, same], axis))
    assert np.array_equal(ops.pad(x, 3), np.concatenate([x, np.zeros((3, *shape[1:]))]))
    for other in [-1], shape[::-1], [1, *shape[:axis], -1]:
        assert np.array_equal(ops.reshape(x, *other), x.reshape(other))
