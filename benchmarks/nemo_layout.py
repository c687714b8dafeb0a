"""Parakeet's weights in the ONNX layouts that NeMo exports, which sherpa-onnx and onnx-asr read.

Their own converted files come from NeMo and PyTorch. These come from our network, with the stock
int8 that theirs have too: one scale for a whole input. Their frontends and decoding are their own.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from wordspan.backends.onnx.emitter import OnnxGraph
from wordspan.backends.onnx.emitter_int8 import quantize_weight
from wordspan.bundles.build import open_weights
from wordspan.bundles.source import WEIGHTS_FILE, locate
from wordspan.bundles.vocabulary import read_vocabulary
from wordspan.families.fastconformer import fastconformer
from wordspan.families.layers import linear
from wordspan.families.parakeet.network import _lstm_cell
from wordspan.graph import Tensor, Weights

MODEL, WIDTH, LAYERS = "parakeet-tdt-0-6b-v3", 640, 2
STATES = "input_states_1", "input_states_2"


class StockGraph(OnnxGraph):
    """`given` stands in for inputs that a network declares."""

    given: dict[str, Tensor]

    def input(self, name, shape) -> Tensor:
        return self.given[name]

    def declare(self, name: str, shape: list, kind: int = TensorProto.FLOAT) -> Tensor:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Tensor(self, name)

    def output(self, name: str, x: Tensor, kind: int = TensorProto.FLOAT) -> None:
        super().output(name, x)
        self._outputs[-1].type.tensor_type.elem_type = kind

    def linear(self, x, weight, bias=None, *, sensitive=False) -> Tensor:
        if sensitive:
            return super().linear(x, weight, bias)
        levels, scales = quantize_weight(weight)
        y = self.node("DynamicQuantizeMatMul", x, levels.T, scales, domain="com.microsoft")
        return y if bias is None else y + bias


def encoder(g: StockGraph, w: Weights) -> None:
    spec = locate(MODEL).manifest.spec
    signal = g.declare("audio_signal", [1, spec.audio.n_mels, "time"])
    length = g.declare("length", [1], TensorProto.INT64)
    mel = g.transpose(g.reshape(signal, [spec.audio.n_mels, -1]), [1, 0])
    g.given = {"features": mel, "mask": g.slice(mel, 1, 0, 1) * 0.0 + 1.0}
    x = linear(fastconformer(g, spec, w / "encoder", None), w / "encoder_projector", sensitive=True)
    g.output("outputs", g.reshape(g.transpose(x, [1, 0]), [1, WIDTH, -1]))
    frames = g.node("Div", g.node("Add", length, np.array(7)), np.array(8))
    g.output("encoded_lengths", frames, TensorProto.INT64)


def predict(g: StockGraph, w: Weights) -> tuple[Tensor, Tensor, list[Tensor]]:
    token = g.declare("targets", [1, 1], TensorProto.INT32)
    length = g.declare("target_length", [1], TensorProto.INT32)
    states = [g.reshape(g.declare(name, [LAYERS, 1, WIDTH]), [-1, WIDTH]) for name in STATES]
    x, after = g.node("Gather", w["decoder.embedding.weight"], g.reshape(token, [1])), []
    for layer in range(LAYERS):
        own = (g.slice(state, 0, layer, layer + 1) for state in states)
        after.append(_lstm_cell(x, *own, w / "decoder" / "lstm", layer))
        x = after[-1][0]
    stacked = [
        g.reshape(g.concat(kind, 0), [LAYERS, 1, WIDTH]) for kind in zip(*after, strict=True)
    ]
    return linear(x, w / "decoder" / "decoder_projector"), length, stacked


def join(frame: Tensor, predicted: Tensor, w: Weights) -> None:
    g = frame.graph
    both = g.relu(g.reshape(frame, [1, WIDTH]) + g.reshape(predicted, [1, WIDTH]))
    g.output("outputs", g.reshape(linear(both, w / "joint" / "head"), [1, 1, 1, -1]))


def decoder(g: StockGraph, w: Weights, *, with_joint: bool) -> None:
    predicted, length, states = predict(g, w)
    if with_joint:
        join(g.declare("encoder_outputs", [1, WIDTH, 1]), predicted, w)
    else:
        g.output("outputs", g.reshape(predicted, [1, WIDTH, 1]))
    g.output("prednet_lengths", length, TensorProto.INT32)
    for name, state in zip(STATES, states, strict=True):
        g.output(name.replace("input", "output"), state)


def joiner(g: StockGraph, w: Weights) -> None:
    join(*(g.declare(f"{name}_outputs", [1, WIDTH, 1]) for name in ("encoder", "decoder")), w)


GRAPHS: dict[str, Callable[..., None]] = {
    "encoder-model": encoder,
    "decoder_joint-model": partial(decoder, with_joint=True),
    "decoder": partial(decoder, with_joint=False),
    "joiner": joiner,
}


def convert(folder: Path) -> None:
    source = locate(MODEL)
    checkpoint, spec = source.fetch(MODEL), source.manifest.spec
    weights, blank = open_weights(checkpoint / WEIGHTS_FILE), spec.decode.blank_token_id
    facts = {"vocab_size": blank, "pred_rnn_layers": LAYERS, "pred_hidden": WIDTH}
    facts |= {"subsampling_factor": 8, "feat_dim": spec.audio.n_mels, "url": MODEL}
    facts |= {"normalize_type": "per_feature", "model_type": "EncDecRNNTBPEModel"}
    for name, network in GRAPHS.items():
        path = folder / f"{name}.onnx"
        StockGraph.emit(partial(network, w=weights), path, path.with_suffix(".weights"))
        model = onnx.load(path)  # sherpa-onnx reads one file only.
        helper.set_model_props(model, {key: str(value) for key, value in facts.items()})
        onnx.save(model, path)
        path.with_suffix(".weights").unlink()
    pieces = [
        *read_vocabulary(checkpoint / source.manifest.artifacts.host.tokenizer)[:blank],
        "<blk>",
    ]
    (folder / "vocab.txt").write_text("".join(f"{p} {i}\n" for i, p in enumerate(pieces)), "utf-8")
    (folder / "config.json").write_text(json.dumps({"features_size": spec.audio.n_mels}))
