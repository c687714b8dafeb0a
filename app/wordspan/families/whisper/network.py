"""Whisper's two graphs: the encoder, and one step of the decoder."""

import numpy as np

from wordspan.families.attention.network import (
    AttentionWeights,
    FeedForwardWeights,
    LayerWeights,
    decoder_layers,
    embedded_tokens,
    feed_forward,
)
from wordspan.families.layers import layer_norm, linear
from wordspan.families.whisper.spec import SUBSAMPLING, WhisperSpec
from wordspan.graph import Graph, Tensor, Weights

EMBEDDING = "model.decoder.embed_tokens.weight"
HEADS_AT_ONCE = 2  # The scores of each are 9 MB.


def encoder(g: Graph, spec: WhisperSpec, weights: Weights, mel_frames: int | None) -> None:
    """`features` and their `mask` to each decoder layer's `keys` and `values`.

    The length is fixed on every backend, since a shorter input costs accuracy.
    """
    w, [length] = weights / "model" / "encoder", spec.audio.buckets
    x = g.input("features", [length, spec.audio.n_mels]) * g.input("mask", [length, 1])
    x = g.gelu(_convolution(x, w / "conv1", length, stride=1))
    x = g.gelu(_convolution(x, w / "conv2", length, stride=SUBSAMPLING))
    x = x + (w / "embed_positions")["weight"]
    for index in range(spec.arch.enc_layers):
        layer = w / "layers" / index
        x = _self_attention(x, _attention(layer, "self_attn"), spec)
        x = feed_forward(x, _feed_forward(layer), g.gelu)
    x = layer_norm(x, w / "layer_norm")
    for index, decoder_layer in enumerate(_decoder_layers(spec, weights)):
        cross, heads = decoder_layer.cross_attention, spec.arch.decoder_heads
        g.output(f"keys_{index}", _by_head(linear(x, cross.key), heads, spec, [0, 2, 3, 1]))
        g.output(f"values_{index}", _by_head(linear(x, cross.value), heads, spec, [0, 2, 1, 3]))


def step(g: Graph, spec: WhisperSpec, weights: Weights, mel_frames: int | None) -> None:
    """Out come the next token's `logits`, this one's `rows` for the self-attention cache, and the
    cross-`attention` of the alignment heads.
    """
    w = weights / "model" / "decoder"
    x = embedded_tokens(g, spec.arch, (w / "embed_positions")["weight"])
    tensors = decoder_layers(x, spec.arch, _decoder_layers(spec, weights), g.gelu)
    output = weights.get("proj_out.weight")
    x = layer_norm(tensors.hidden, w / "layer_norm")
    g.output("logits", g.linear(x, weights[EMBEDDING] if output is None else output))
    g.output("rows", g.concat(tensors.rows, 1))
    heads = [g.slice(tensors.attentions[i], 1, h, h + 1) for i, h in spec.arch.alignment_heads]
    g.output("attention", g.concat(heads, 1))


def _convolution(x: Tensor, w: Weights, length: int, stride: int) -> Tensor:
    """As one product, of each frame side by side with its neighbours."""
    g, (outputs, inputs, width) = x.graph, (weight := w["weight"]).shape
    edge = g.constant(np.zeros((width // 2, inputs), np.float32))
    padded = g.concat([edge, x, edge], 0)
    taps = g.concat([g.slice(padded, 0, tap, tap + length, stride) for tap in range(width)], 1)
    return g.linear(taps, weight.swapaxes(1, 2).reshape(outputs, -1), w["bias"], sensitive=True)


def _self_attention(x: Tensor, w: AttentionWeights, spec: WhisperSpec) -> Tensor:
    g, heads, width = x.graph, spec.arch.enc_heads, spec.arch.enc_hidden
    normed = layer_norm(x, w.norm)
    query = linear(normed, w.query, scale=(width // heads) ** -0.5)
    queries = _by_head(query, heads, spec, [0, 2, 1, 3])
    keys = _by_head(linear(normed, w.key), heads, spec, [0, 2, 3, 1])
    values = _by_head(linear(normed, w.value), heads, spec, [0, 2, 1, 3])
    mixed = []
    for first in range(0, heads, HEADS_AT_ONCE):
        last = min(first + HEADS_AT_ONCE, heads)
        q, k, v = (g.slice(part, 1, first, last) for part in (queries, keys, values))
        mixed.append(g.transpose(g.softmax(q @ k) @ v, [0, 2, 1, 3]))
    return x + linear(g.reshape(g.concat(mixed, 2), [-1, width]), w.output)


def _by_head(x: Tensor, heads: int, spec: WhisperSpec, axes: list[int]) -> Tensor:
    """`axes` are those of `[1, frames, heads, head size]`."""
    g = x.graph
    return g.transpose(g.reshape(x, [1, -1, heads, spec.arch.enc_hidden // heads]), axes)


def _decoder_layers(spec: WhisperSpec, weights: Weights) -> list[LayerWeights]:
    layers = (weights / "model" / "decoder" / "layers" / i for i in range(spec.arch.decoder_layers))
    return [
        LayerWeights(_attention(w, "self_attn"), _attention(w, "encoder_attn"), _feed_forward(w))
        for w in layers
    ]


def _attention(layer: Weights, name: str) -> AttentionWeights:
    w = layer / name
    projections = (w / f"{part}_proj" for part in ("q", "k", "v", "out"))
    return AttentionWeights(layer / f"{name}_layer_norm", *projections)


def _feed_forward(layer: Weights) -> FeedForwardWeights:
    return FeedForwardWeights(layer / "final_layer_norm", layer / "fc1", layer / "fc2")
