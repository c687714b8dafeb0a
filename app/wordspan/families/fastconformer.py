"""NeMo's FastConformer encoder, under transformers' tensor names. Biases are used where present."""

from functools import partial
from typing import Literal

import numpy as np

from wordspan.arrays import Floats
from wordspan.backends.base import Session
from wordspan.families.base import encode
from wordspan.families.conformer import by_position, convolution, half_feed_forward
from wordspan.families.layers import key_bias, layer_norm, linear
from wordspan.families.mel import NemoAudio, nemo_features
from wordspan.families.spec import Arch, ModelSpec
from wordspan.graph import Graph, Tensor, Weights

SUBSAMPLING = 8
STEM_CHANNELS = 32


class FastConformerArch(Arch):
    subsampling_factor: Literal[8]
    scale_input: bool = False


class FastConformerSpec(ModelSpec):
    arch: FastConformerArch
    audio: NemoAudio

    @property
    def subsampling(self) -> int:
        return SUBSAMPLING


def encode_samples(samples: Floats, spec: FastConformerSpec, encoder: Session) -> Floats:
    """A row for each encoder frame. Audio shorter than two mel frames has none."""
    mel = nemo_features(samples, spec.audio)
    frames = -(-len(mel) // SUBSAMPLING)
    return encode(encoder, mel, frames, SUBSAMPLING) if frames else mel


def fastconformer(g: Graph, spec: FastConformerSpec, w: Weights, mel_frames: int | None) -> Tensor:
    """`features`, zero where their `mask` is, to `[ceil(mel_frames / 8), enc_hidden]`."""
    arch = spec.arch
    mel = g.input("features", [mel_frames, spec.audio.n_mels])
    mask = g.input("mask", [mel_frames, 1])
    scale = arch.enc_hidden**0.5 if arch.scale_input else 1.0
    subsample = partial(_subsample, layers=w / "subsampling" / "layers", mels=spec.audio.n_mels)
    x = linear(g.separately(subsample, [mel, mask], 1), w / "subsampling" / "linear", scale=scale)
    mask = g.separately(partial(_every, step=SUBSAMPLING), [mask], 1)
    positions = _sinusoids(max(spec.audio.buckets) // spec.subsampling, arch.enc_hidden)
    for index in range(arch.enc_layers):
        x = _block(x, mask, positions, w / "layers" / index, arch.enc_heads)
    return x


def _every(x: Tensor, step: int) -> Tensor:
    return x.graph.slice(x, 0, 0, x.graph.size(x, 0), step)


def _subsample(x: Tensor, mask: Tensor, layers: Weights, mels: int) -> Tensor:
    """Three strided convolutions over the features as an image, time by frequency.

    Biases refill the padding, and the next of them would reach into it, so it is zeroed again.
    """
    g = x.graph

    def conv(image: Tensor, index: int, stride: int, *, depthwise: bool = False) -> Tensor:
        weight, bias = (layers / index)["weight"], (layers / index)["bias"]
        return g.conv2d(image, weight, bias, stride, groups=len(weight) if depthwise else 1)

    x = g.relu(conv(_stem(x, mask, layers / 0, layers / 2, mels), 3, 1)) * _every(mask, 4)
    x = g.relu(conv(conv(x, 5, 2, depthwise=True), 6, 1))
    return g.reshape(g.transpose(x, [0, 2, 1, 3]), [g.size(x, 2), -1])


def _stem(x: Tensor, mask: Tensor, first: Weights, depthwise: Weights, mels: int) -> Tensor:
    """The first two convolutions. The image between them is 100 MB for 30 s, and is never whole.

    They run on a few channels at a time. The mask is a second input channel, whose centre tap
    takes the padding far below what the ReLU lets through.
    """
    g, weight = x.graph, first["weight"]
    centre = np.zeros_like(weight)
    centre[..., weight.shape[2] // 2, weight.shape[3] // 2] = 1
    planes = x, key_bias(mask) * np.ones(mels, np.float32)
    image = g.concat([g.reshape(plane, [1, 1, -1, mels]) for plane in planes], 1)
    tensors = np.hstack([weight, centre]), first["bias"], depthwise["weight"], depthwise["bias"]
    parts = []
    for start in range(0, len(weight), STEM_CHANNELS):
        filters, bias, next_filters, next_bias = (t[start : start + STEM_CHANNELS] for t in tensors)
        part = g.relu(g.conv2d(image, filters, bias, stride=2, groups=1))
        parts.append(g.conv2d(part, next_filters, next_bias, stride=2, groups=len(filters)))
    return g.concat(parts, 1)


def _block(x: Tensor, mask: Tensor, positions: Floats, w: Weights, heads: int) -> Tensor:
    x = x + half_feed_forward(layer_norm(x, w / "norm_feed_forward1"), w / "feed_forward1")
    x = x + _attention(layer_norm(x, w / "norm_self_att"), mask, positions, w / "self_attn", heads)
    x = x + convolution(
        layer_norm(x, w / "norm_conv"), mask, SUBSAMPLING, w / "conv", "pointwise_conv"
    )
    x = x + half_feed_forward(layer_norm(x, w / "norm_feed_forward2"), w / "feed_forward2")
    return layer_norm(x, w / "norm_out")


def _attention(x: Tensor, mask: Tensor, positions: Floats, w: Weights, heads: int) -> Tensor:
    """Global self-attention, with Transformer-XL's relative positions."""
    g, (distances, width) = x.graph, positions.shape
    scale = (width // heads) ** -0.5
    # Positions are projected once, for the longest window. A shorter one takes the middle.
    projected = (w / "relative_k_proj")["weight"].astype(np.float64) @ positions.T
    # Softmax ignores what all distances share, which would only use up precision.
    projected -= projected.mean(axis=1, keepdims=True)
    table = projected.astype(np.float32).reshape(1, heads, -1, distances)

    def by_head(y: Tensor, axes: list[int]) -> Tensor:
        return g.transpose(g.reshape(y, [1, -1, heads, width // heads]), axes)

    def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        frames, queries = g.size(queries, 0), by_head(queries, [0, 2, 1, 3])
        by_content = (queries + scale * w["bias_u"][:, None]) @ by_head(keys, [0, 2, 3, 1])
        by_distance = by_position(queries + scale * w["bias_v"][:, None], table, heads, frames)
        scores = by_content + by_distance + g.reshape(bias, [1, 1, 1, -1])
        mixed = g.softmax(scores) @ by_head(values, [0, 2, 1, 3])
        return g.reshape(g.transpose(mixed, [0, 2, 1, 3]), [-1, width])

    inputs = linear(x, w / "q_proj", scale=scale), linear(x, w / "k_proj"), linear(x, w / "v_proj")
    return linear(g.separately(attend, [*inputs, key_bias(mask)], SUBSAMPLING), w / "o_proj")


def _sinusoids(frames: int, width: int) -> Floats:
    """`[2 * frames, width]`, for the distances from `frames - 1` down to `-frames`."""
    frequencies = 1e4 ** (-np.arange(0, width, 2) / width)
    angles = np.outer(np.arange(frames - 1, -frames - 1, -1), frequencies)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(-1, width).astype(np.float32)
