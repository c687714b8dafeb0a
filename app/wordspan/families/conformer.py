"""The layers that conformer encoders share.

A mask is `[time, 1]`: one on real frames and zero on padding. A `step` is how many mel frames a
row stands for.
"""

from functools import partial

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.layers import EPSILON, as_matrix, linear
from wordspan.graph import Size, Tensor, Weights


def half_feed_forward(x: Tensor, w: Weights) -> Tensor:
    return linear(x.graph.silu(linear(x, w / "linear1")), w / "linear2", scale=0.5)


def _glu(x: Tensor, w: Weights) -> Tensor:
    """A linear layer whose second half gates its first."""
    g, bias = x.graph, w.get("bias")
    weights = np.split(as_matrix(w["weight"]), 2)
    biases = [None, None] if bias is None else np.split(bias, 2)
    return g.linear(x, weights[0], biases[0]) * g.sigmoid(g.linear(x, weights[1], biases[1]))


def _depthwise_conv(x: Tensor, conv: Weights, norm: Weights, stride: int = 1) -> Tensor:
    """A depthwise convolution with the batch norm that follows it folded in."""
    scale = norm["weight"] / np.sqrt(norm["running_var"] + EPSILON)
    bias = conv.get("bias")
    mean = norm["running_mean"] if bias is None else norm["running_mean"] - bias
    weight = as_matrix(conv["weight"]) * scale[:, None]
    return x.graph.depthwise_conv(x, weight, norm["bias"] - mean * scale, stride)


def convolution(
    x: Tensor, mask: Tensor, step: int, w: Weights, pointwise: str, stride: int = 1
) -> Tensor:
    """The convolution module. Padding is zeroed first, or it would leak into real frames."""
    x = _glu(x, w / f"{pointwise}1") * mask
    depthwise = partial(_depthwise_conv, conv=w / "depthwise_conv", norm=w / "norm", stride=stride)
    x = x.graph.separately(depthwise, [x], step)
    return linear(x.graph.silu(x), w / f"{pointwise}2")


def by_position(queries: Tensor, table: Floats, heads: int, frames: Size) -> Tensor:
    """Each query's score for each key, from their distance alone.

    `table` has `2 * n` columns, for keys from `n - 1` frames before the query to `n` after it. Read
    again in rows that are one shorter, each row of scores slides one step further than the last,
    which puts key `j` in column `j`. No axis is ever longer than `2 * frames`: the Neural Engine
    takes 16,384 values along one at most.
    """
    g, middle = queries.graph, table.shape[-1] // 2
    # A spare column in front makes the part to drop exactly one row of `frames`.
    scores = g.matmul_columns(queries, np.roll(table, 1, -1), middle - frames, middle + frames)
    scores = g.slice(g.reshape(scores, [-1, heads, 2 * frames, frames]), 2, 1, 2 * frames)
    return g.slice(g.reshape(scores, [-1, heads, frames, 2 * frames - 1]), 3, 0, frames)
