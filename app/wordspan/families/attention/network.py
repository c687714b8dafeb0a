"""One step of a pre-norm Transformer decoder, in every lane.

Keys and values leave the encoder and the step as rows of `[layers, 2, decoder_hidden]`, flattened.
`Decoder` writes them to its caches, and hands those to the next step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wordspan.arrays import Floats
from wordspan.families.attention.spec import AttentionArch
from wordspan.families.layers import key_bias, layer_norm, linear
from wordspan.graph import Graph, Tensor, Weights

Activation = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class AttentionWeights:
    norm: Weights
    query: Weights
    key: Weights
    value: Weights
    output: Weights


@dataclass(frozen=True)
class FeedForwardWeights:
    norm: Weights
    inner: Weights
    output: Weights


@dataclass(frozen=True)
class LayerWeights:
    self_attention: AttentionWeights
    cross_attention: AttentionWeights
    feed_forward: FeedForwardWeights


@dataclass(frozen=True)
class StepTensors:
    hidden: Tensor
    """The last layer's output, before any final norm."""
    rows: Sequence[Tensor]
    """Each layer's key and value of this token. Joined, they are the step's `rows`."""
    attentions: Sequence[Tensor]
    """Each layer's cross-attention, `[lanes, heads, 1, frames]`."""


@dataclass(frozen=True)
class _Cached:
    """What one layer attends to."""

    keys: Tensor
    """`[lanes, heads, head size, length]`."""
    values: Tensor
    """`[lanes, heads, length, head size]`."""
    bias: Tensor


def cross_attention_rows(encoded: Tensor, layers: Sequence[LayerWeights]) -> Tensor:
    """The encoder's output: each frame's key and value, for every layer of the decoder."""
    rows = []
    for layer in layers:
        rows.append(linear(encoded, layer.cross_attention.key))
        rows.append(linear(encoded, layer.cross_attention.value))
    return encoded.graph.concat(rows, 1)


def embedded_tokens(g: Graph, arch: AttentionArch, position_table: Floats) -> Tensor:
    """Each lane's last token goes in as its `embedding`, with the one-hot `position` of all."""
    table = position_table[: arch.decoder_positions]
    position = g.linear(g.input("position", [1, len(table)]), table.T, sensitive=True)
    return g.input("embedding", ["lanes", arch.decoder_hidden]) + position


def decoder_layers(
    x: Tensor, arch: AttentionArch, layers: Sequence[LayerWeights], activation: Activation
) -> StepTensors:
    """Declares the inputs of both caches, too."""
    own_caches = _cache_inputs(x.graph, arch, "self", "positions")
    cross_caches = _cache_inputs(x.graph, arch, "cross", "frames")
    rows: list[Tensor] = []
    attentions = []
    for layer, past, frames in zip(layers, own_caches, cross_caches, strict=True):
        x, key, value = _self_attention(x, past, layer.self_attention, arch)
        x, attention = _cross_attention(x, frames, layer.cross_attention, arch)
        x = feed_forward(x, layer.feed_forward, activation)
        rows += [key, value]
        attentions.append(attention)
    return StepTensors(x, rows, attentions)


def _cache_inputs(g: Graph, arch: AttentionArch, name: str, length: str) -> list[_Cached]:
    """Each layer has inputs of its own, because slicing one large input would copy it."""
    heads, size = arch.decoder_heads, arch.decoder_head_size
    bias = key_bias(g.input(f"{name}_mask", ["lanes", 1, 1, length]))
    return [
        _Cached(
            g.input(f"{name}_keys_{index}", ["lanes", heads, size, length]),
            g.input(f"{name}_values_{index}", ["lanes", heads, length, size]),
            bias,
        )
        for index in range(arch.decoder_layers)
    ]


def _self_attention(
    x: Tensor, past: _Cached, w: AttentionWeights, arch: AttentionArch
) -> tuple[Tensor, Tensor, Tensor]:
    """Its output, and the token's key and value.

    The token is scored apart from those before it, since joining the cache would copy that.
    """
    g = x.graph
    normed = layer_norm(x, w.norm)
    query = _query(normed, w, arch)
    key = linear(normed, w.key)
    value = linear(normed, w.value)
    own_score = query @ g.reshape(key, [-1, arch.decoder_heads, arch.decoder_head_size, 1])
    shares = g.softmax(g.concat([own_score, query @ past.keys + past.bias], 3))
    own_share = g.slice(shares, 3, 0, 1)
    past_shares = g.slice(shares, 3, 1, g.size(shares, 3))
    mixed = own_share * _by_head(value, arch) + past_shares @ past.values
    return x + _project(mixed, w, arch), key, value


def _cross_attention(
    x: Tensor, frames: _Cached, w: AttentionWeights, arch: AttentionArch
) -> tuple[Tensor, Tensor]:
    """Its output, and the attention on each frame."""
    query = _query(layer_norm(x, w.norm), w, arch)
    attention = x.graph.softmax(query @ frames.keys + frames.bias)
    return x + _project(attention @ frames.values, w, arch), attention


def feed_forward(x: Tensor, w: FeedForwardWeights, activation: Activation) -> Tensor:
    inner = activation(linear(layer_norm(x, w.norm), w.inner))
    return x + linear(inner, w.output)


def _query(x: Tensor, w: AttentionWeights, arch: AttentionArch) -> Tensor:
    return _by_head(linear(x, w.query, scale=arch.decoder_head_size**-0.5), arch)


def _by_head(x: Tensor, arch: AttentionArch) -> Tensor:
    return x.graph.reshape(x, [-1, arch.decoder_heads, 1, arch.decoder_head_size])


def _project(mixed: Tensor, w: AttentionWeights, arch: AttentionArch) -> Tensor:
    return linear(mixed.graph.reshape(mixed, [-1, arch.decoder_hidden]), w.output)
