"""Granite 5's encoder: a conformer that attends within blocks, with self-conditioned CTC."""

from functools import partial

from wordspan.arrays import Floats
from wordspan.families.conformer import by_position, convolution, half_feed_forward
from wordspan.families.granite.spec import GraniteArch, GraniteSpec
from wordspan.families.layers import key_bias, layer_norm, linear
from wordspan.graph import Graph, Tensor, Weights

# A short clip's one block is shorter too. In whole vectors, its sums round as a full block's do.
BLOCK_STEP = 16


def encoder(g: Graph, spec: GraniteSpec, weights: Weights, mel_frames: int | None) -> None:
    """`features` and their `mask` to `log_probs`, `[encoder frames, vocab]`.

    The length must be a whole number of encoder frames. `None` leaves it free.
    """
    arch, w, width = spec.arch, weights / "encoder", spec.feature_width
    g.allow_packing()
    x = g.reshape(g.input("features", [mel_frames, width]), [-1, arch.frame_stacking * width])
    mask = _last_of_each(g.input("mask", [mel_frames, 1]), arch.frame_stacking)
    x, step = linear(x, w / "input_linear", sensitive=True) * mask, int(arch.frame_stacking)
    for index in range(arch.enc_layers):
        halves = index in arch.subsample_layers
        x = _block(x, mask, step, w / "layers" / index, arch, halves=halves)
        if halves:
            mask, step = _last_of_each(mask, 2), 2 * step
        if index + 1 == arch.enc_layers // 2:
            x = x + linear(g.softmax(linear(x, w / "out")), w / "out_mid")
    g.output("log_probs", g.log_softmax(linear(x, w / "out")))


def _block(
    x: Tensor, mask: Tensor, step: int, w: Weights, arch: GraniteArch, *, halves: bool
) -> Tensor:
    x = x + half_feed_forward(layer_norm(x, w / "norm_feed_forward1"), w / "feed_forward1")
    x = x + _attention(layer_norm(x, w / "norm_self_att"), mask, step, w / "self_attn", arch)
    stride = 2 if halves else 1
    normed = layer_norm(x, w / "norm_conv")
    convolved = convolution(normed, mask, step, w / "conv", "pointwise_lin", stride)
    x = (_mean_of_pairs(x) if halves else x) + convolved
    x = x + half_feed_forward(layer_norm(x, w / "norm_feed_forward2"), w / "feed_forward2")
    return layer_norm(x, w / "norm_out")


def _attention(x: Tensor, mask: Tensor, step: int, w: Weights, arch: GraniteArch) -> Tensor:
    """Self-attention inside disjoint blocks of frames, with Shaw's relative positions."""
    positions = (w / "rel_pos_emb")["weight"]
    centre, reach = len(positions) // 2, arch.attention_block
    attend = partial(
        _in_blocks, table=positions[centre - reach : centre + reach][::-1].T, arch=arch
    )
    queries = linear(x, w / "q_proj", scale=positions.shape[1] ** -0.5)
    inputs = queries, linear(x, w / "k_proj"), linear(x, w / "v_proj"), mask
    return linear(x.graph.separately(attend, inputs, step), w / "o_proj")


def _in_blocks(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, table: Floats, arch: GraniteArch
) -> Tensor:
    g, longest, heads, head_size = mask.graph, arch.attention_block, arch.enc_heads, len(table)
    frames = g.size(mask, 0)
    block = g.at_most((frames + BLOCK_STEP - 1) // BLOCK_STEP * BLOCK_STEP, longest)
    padding = (frames + longest - 1) // longest * block - frames

    def by_block(y: Tensor, axes: list[int]) -> Tensor:
        return g.transpose(g.reshape(g.pad_rows(y, padding), [-1, block, heads, head_size]), axes)

    queries = by_block(queries, [0, 2, 1, 3])
    scores = queries @ by_block(keys, [0, 2, 3, 1]) + by_position(queries, table, heads, block)
    scores = scores + g.reshape(key_bias(g.pad_rows(mask, padding)), [-1, 1, 1, block])
    mixed = g.transpose(g.softmax(scores) @ by_block(values, [0, 2, 1, 3]), [0, 2, 1, 3])
    return g.slice(g.reshape(mixed, [-1, heads * head_size]), 0, 0, frames)


def _last_of_each(x: Tensor, group: int) -> Tensor:
    """The last row of each group. Of a mask: a group is real only if all its frames are."""
    return x.graph.slice(x, 0, group - 1, x.graph.size(x, 0), group)


def _mean_of_pairs(x: Tensor) -> Tensor:
    return (x.graph.slice(x, 0, 0, x.graph.size(x, 0), 2) + _last_of_each(x, 2)) * 0.5
