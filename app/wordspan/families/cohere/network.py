"""Cohere's two graphs: the encoder, and one step of the decoder in every lane.

Keys and values leave both graphs as rows of `[layers, 2, decoder_hidden]`, flattened. The driver
writes them to its caches, and hands those to the next step.
"""

from dataclasses import dataclass

from wordspan.families.cohere.spec import CohereArch, CohereSpec
from wordspan.families.fastconformer import fastconformer
from wordspan.families.layers import key_bias, layer_norm, linear
from wordspan.graph import Dimension, Graph, Tensor, Weights

# From NeMo's names for the encoder's tensors to transformers'.
ENCODER_NAMES = {
    ".pre_encode.conv.": ".subsampling.layers.",
    ".pre_encode.out.": ".subsampling.linear.",
    ".linear_q.": ".q_proj.",
    ".linear_k.": ".k_proj.",
    ".linear_v.": ".v_proj.",
    ".linear_out.": ".o_proj.",
    ".linear_pos.": ".relative_k_proj.",
    ".pos_bias_": ".bias_",
    ".batch_norm.": ".norm.",
}


@dataclass(frozen=True)
class _Cached:
    """What one layer attends to."""

    keys: Tensor
    """`[lanes, heads, head size, length]`."""
    values: Tensor
    """`[lanes, heads, length, head size]`."""
    bias: Tensor


def encoder(g: Graph, spec: CohereSpec, weights: Weights, mel_frames: int | None) -> None:
    """`features` and their `mask` to `rows`: each frame's keys and values for cross-attention."""
    x = fastconformer(g, spec, weights.renamed(ENCODER_NAMES) / "encoder", mel_frames)
    x = linear(x, weights / "encoder_decoder_proj", sensitive=True)
    layers = weights / "transf_decoder" / "_decoder" / "layers"
    rows = [
        linear(x, layers / index / "second_sub_layer" / name)
        for index in range(spec.arch.decoder_layers)
        for name in ("key_net", "value_net")
    ]
    g.output("rows", g.concat(rows, 1))


def step(g: Graph, spec: CohereSpec, weights: Weights, mel_frames: int | None) -> None:
    """Each lane's last token goes in as its `embedding`, with the one-hot `position` of them all.

    Out come the next token's `logits`, this one's `rows` for the self-attention cache, and the
    cross-`attention` of the later layers, which are the ones that follow the speech.
    """
    arch, w = spec.arch, weights / "transf_decoder" / "_decoder"
    lanes: Dimension = spec.decode.lanes if mel_frames else "lanes"
    frames, positions = spec.cache_lengths(mel_frames) if mel_frames else ("frames", "positions")
    x = _embed(g, arch, lanes, weights / "transf_decoder" / "_embedding")
    past, cross = _cache(g, "self", arch, lanes, positions), _cache(g, "cross", arch, lanes, frames)
    rows, attentions = list[Tensor](), list[Tensor]()
    for index in range(arch.decoder_layers):
        x, key, value, attention = _layer(x, past[index], cross[index], w / "layers" / index, arch)
        rows += [key, value]
        attentions.append(attention)
    x = layer_norm(x, w / "final_layer_norm")
    # In int8, the end token is reported to lose by a few logits, and the decoder to run on.
    g.output("logits", linear(x, weights / "log_softmax" / "mlp" / "layer0", sensitive=True))
    g.output("rows", g.concat(rows, 1))
    g.output("attention", g.concat(attentions[len(attentions) // 2 :], 1))


def _embed(g: Graph, arch: CohereArch, lanes: Dimension, w: Weights) -> Tensor:
    table = (w / "position_embedding")["pos_enc"][: arch.decoder_positions]
    position = g.linear(g.input("position", [1, len(table)]), table.T, sensitive=True)
    embedding = g.input("embedding", [lanes, arch.decoder_hidden])
    return layer_norm(embedding + position, w / "layer_norm")


def _cache(
    g: Graph, name: str, arch: CohereArch, lanes: Dimension, length: Dimension
) -> list[_Cached]:
    """Each layer has inputs of its own, because slicing one large input would copy it."""
    heads, size = arch.decoder_heads, arch.decoder_head_size
    bias = key_bias(g.input(f"{name}_mask", [lanes, 1, 1, length]))
    return [
        _Cached(
            g.input(f"{name}_keys_{index}", [lanes, heads, size, length]),
            g.input(f"{name}_values_{index}", [lanes, heads, length, size]),
            bias,
        )
        for index in range(arch.decoder_layers)
    ]


def _layer(
    x: Tensor, past: _Cached, cross: _Cached, w: Weights, arch: CohereArch
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Its output, the token's key and value, and the cross-attention."""
    first, second, third = (w / f"{order}_sub_layer" for order in ("first", "second", "third"))
    mixed, key, value = _self_attention(layer_norm(x, w / "layer_norm_1"), past, first, arch)
    x = x + _project(mixed, first, arch)
    query = _query(layer_norm(x, w / "layer_norm_2"), second, arch)
    attention = x.graph.softmax(query @ cross.keys + cross.bias)
    x = x + _project(attention @ cross.values, second, arch)
    inner = x.graph.relu(linear(layer_norm(x, w / "layer_norm_3"), third / "dense_in"))
    return x + linear(inner, third / "dense_out"), key, value, attention


def _self_attention(
    x: Tensor, past: _Cached, w: Weights, arch: CohereArch
) -> tuple[Tensor, Tensor, Tensor]:
    """The token is scored apart from those before it, since joining the cache would copy that."""
    g, query = x.graph, _query(x, w, arch)
    key, value = linear(x, w / "key_net"), linear(x, w / "value_net")
    own_score = query @ g.reshape(key, [-1, arch.decoder_heads, arch.decoder_head_size, 1])
    shares = g.softmax(g.concat([own_score, query @ past.keys + past.bias], 3))
    own, earlier = g.slice(shares, 3, 0, 1), g.slice(shares, 3, 1, g.size(shares, 3))
    return own * _by_head(value, arch) + earlier @ past.values, key, value


def _query(x: Tensor, w: Weights, arch: CohereArch) -> Tensor:
    return _by_head(linear(x, w / "query_net", scale=arch.decoder_head_size**-0.5), arch)


def _by_head(x: Tensor, arch: CohereArch) -> Tensor:
    return x.graph.reshape(x, [-1, arch.decoder_heads, 1, arch.decoder_head_size])


def _project(mixed: Tensor, w: Weights, arch: CohereArch) -> Tensor:
    return linear(mixed.graph.reshape(mixed, [-1, arch.decoder_hidden]), w / "out_projection")
