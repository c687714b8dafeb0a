"""Cohere's two graphs: the encoder, and one step of the decoder in every lane."""

from wordspan.families.attention.network import (
    AttentionWeights,
    FeedForwardWeights,
    LayerWeights,
    cross_attention_rows,
    decoder_layers,
    embedded_tokens,
)
from wordspan.families.cohere.spec import CohereSpec
from wordspan.families.fastconformer import fastconformer
from wordspan.families.layers import layer_norm, linear
from wordspan.graph import Graph, Weights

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


def encoder(g: Graph, spec: CohereSpec, weights: Weights, mel_frames: int | None) -> None:
    """`features` and their `mask` to `rows`: each frame's keys and values for cross-attention."""
    x = fastconformer(g, spec, weights.renamed(ENCODER_NAMES) / "encoder", mel_frames)
    x = linear(x, weights / "encoder_decoder_proj", sensitive=True)
    g.output("rows", cross_attention_rows(x, _layers(spec, weights)))


def step(g: Graph, spec: CohereSpec, weights: Weights, mel_frames: int | None) -> None:
    """Out come the next token's `logits`, this one's `rows` for the self-attention cache, and the
    cross-`attention` of the later layers, which are the ones that follow the speech.
    """
    embedding = weights / "transf_decoder" / "_embedding"
    x = embedded_tokens(g, spec.arch, (embedding / "position_embedding")["pos_enc"])
    x = layer_norm(x, embedding / "layer_norm")
    tensors = decoder_layers(x, spec.arch, _layers(spec, weights), g.relu)
    x = layer_norm(tensors.hidden, weights / "transf_decoder" / "_decoder" / "final_layer_norm")
    # In int8, the end token is reported to lose by a few logits, and the decoder to run on.
    g.output("logits", linear(x, weights / "log_softmax" / "mlp" / "layer0", sensitive=True))
    g.output("rows", g.concat(tensors.rows, 1))
    later_half = tensors.attentions[spec.arch.decoder_layers // 2 :]
    g.output("attention", g.concat(later_half, 1))


def _layers(spec: CohereSpec, weights: Weights) -> list[LayerWeights]:
    layers = weights / "transf_decoder" / "_decoder" / "layers"
    return [_layer(layers / index) for index in range(spec.arch.decoder_layers)]


def _layer(w: Weights) -> LayerWeights:
    dense = w / "third_sub_layer"
    return LayerWeights(
        _attention(w / "layer_norm_1", w / "first_sub_layer"),
        _attention(w / "layer_norm_2", w / "second_sub_layer"),
        FeedForwardWeights(w / "layer_norm_3", dense / "dense_in", dense / "dense_out"),
    )


def _attention(norm: Weights, w: Weights) -> AttentionWeights:
    return AttentionWeights(
        norm,
        query=w / "query_net",
        key=w / "key_net",
        value=w / "value_net",
        output=w / "out_projection",
    )
