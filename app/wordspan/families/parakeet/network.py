"""Parakeet's two graphs: the encoder, and one step of the prediction network and the joint."""

from wordspan.families.fastconformer import fastconformer
from wordspan.families.layers import linear
from wordspan.families.parakeet.spec import ParakeetSpec
from wordspan.graph import Dimension, Graph, Tensor, Weights


def encoder(g: Graph, spec: ParakeetSpec, weights: Weights, mel_frames: int | None) -> None:
    """`features` and their `mask` to `frames`, `[encoder frames, decoder_hidden]`."""
    g.allow_packing()
    x = fastconformer(g, spec, weights / "encoder", mel_frames)
    g.output("frames", linear(x, weights / "encoder_projector", sensitive=True))


def step(g: Graph, spec: ParakeetSpec, weights: Weights, mel_frames: int | None) -> None:
    """The last token's `embedding`, the LSTM's state before it and a `frame` go in.

    The state after it comes out, with the `logits` for the tokens and then the durations.
    """
    width, names = spec.arch.decoder_hidden, spec.decode.pred_state
    shape: list[Dimension] = ["lanes" if g.allow_packing() else 1, width]
    frame, x = g.input("frame", shape), g.input("embedding", shape)
    for layer, (h_name, c_name) in enumerate(zip(names[::2], names[1::2], strict=True)):
        h, c = g.input(h_name, shape), g.input(c_name, shape)
        x, c = _lstm_cell(x, h, c, weights / "decoder" / "lstm", layer)
        g.output(f"{h_name}_out", x)
        g.output(f"{c_name}_out", c)
    joined = g.relu(frame + linear(x, weights / "decoder" / "decoder_projector"))
    g.output("logits", linear(joined, weights / "joint" / "head"))


def _lstm_cell(x: Tensor, h: Tensor, c: Tensor, w: Weights, layer: int) -> tuple[Tensor, Tensor]:
    g, bias = x.graph, w[f"bias_ih_l{layer}"] + w[f"bias_hh_l{layer}"]
    gates = g.linear(x, w[f"weight_ih_l{layer}"], bias) + g.linear(h, w[f"weight_hh_l{layer}"])
    size = len(bias) // 4
    in_gate, forget, cell, out = (g.slice(gates, 1, i * size, (i + 1) * size) for i in range(4))
    c = g.sigmoid(forget) * c + g.sigmoid(in_gate) * g.tanh(cell)
    return g.sigmoid(out) * g.tanh(c), c
