"""Granite's real weights, against what transformers stored (`make reference`)."""

from functools import partial

import numpy as np
import pytest

from support.media import speech
from support.models import Bucketed, on_onnx
from support.speech import DATA
from support.tokens import GRANITE
from wordspan.audio.windows import Window
from wordspan.backends.base import GraphSpec
from wordspan.backends.onnx.emitter_int8 import Int8Graph, quantize_weight
from wordspan.backends.onnx.session import open_session
from wordspan.bundles.build import open_weights
from wordspan.bundles.source import WEIGHTS_FILE, ModelSource
from wordspan.families.base import Resources
from wordspan.families.granite.driver import CtcDriver
from wordspan.families.granite.features import features
from wordspan.families.granite.network import encoder
from wordspan.options import Options

with np.load(DATA / "granite.npz") as stored:
    REFERENCE = dict(stored)
LENGTHS = REFERENCE["lengths"].tolist()


def log_probs(session, length):
    resources = Resources(GRANITE.spec, {"encoder": session})
    return CtcDriver(resources).log_probs(np.resize(speech(), length))


@pytest.fixture(scope="module")
def int8(onnx_transcriber):
    return onnx_transcriber._model.resources.sessions["encoder"]


@pytest.fixture(scope="module")
def fp32():
    return on_onnx(GRANITE.name, "fp32").resources.sessions["encoder"]


@pytest.mark.parametrize("length", LENGTHS)
def test_features_match_transformers(length):
    rows = features(np.resize(speech(), length), GRANITE.spec.audio).reshape(-1, 320)
    kept = REFERENCE[f"rows_{length}"]
    assert len(rows) == kept[-1] + 1
    np.testing.assert_allclose(rows[kept], REFERENCE[f"features_{length}"], atol=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("length", LENGTHS)
def test_best_classes_match_transformers_in_fp32(fp32, length):
    ours = log_probs(fp32, length)
    assert ours.argmax(axis=1).tolist() == REFERENCE[f"classes_{length}"].tolist()
    np.testing.assert_allclose(ours.max(axis=1), REFERENCE[f"log_probs_{length}"], atol=2e-3)


@pytest.mark.slow
def test_int8_agrees_with_transformers_on_nearly_every_frame(int8):
    ours = log_probs(int8, LENGTHS[-1]).argmax(axis=1)
    assert np.mean(ours == REFERENCE[f"classes_{LENGTHS[-1]}"]) > 0.95


@pytest.mark.parametrize("precision", ["int8", pytest.param("fp32", marks=pytest.mark.slow)])
@pytest.mark.parametrize("length", [16_170, 40_320])
def test_masked_padding_changes_nothing(request, precision, length):
    session = request.getfixturevalue(precision)
    padded = log_probs(Bucketed(session, (8, 1040), garbage=9), length)
    np.testing.assert_allclose(padded, log_probs(session, length), atol=1e-3)


@pytest.mark.slow
def test_the_network_builds_at_a_fixed_length_too(int8, tmp_path):
    weights = open_weights(ModelSource(GRANITE).fetch(GRANITE.name) / WEIGHTS_FILE)
    network = partial(encoder, spec=GRANITE.spec, weights=weights, mel_frames=512)
    Int8Graph.emit(network, tmp_path / "fixed.onnx", tmp_path / "fixed.weights")
    session = open_session(GraphSpec({"package": tmp_path / "fixed.onnx"}, "int8"), 2, None)
    fixed = log_probs(Bucketed(session, (512,)), 40_320)
    np.testing.assert_allclose(fixed, log_probs(int8, 40_320), atol=1e-3)


def test_a_model_takes_several_windows_and_gives_the_classes_that_are_wanted(transcriber):
    model = transcriber._model
    windows = tuple(Window(0, s) for s in (speech(), np.zeros(2560, np.float32), speech()[:100]))
    plain = model.recognize(windows, Options())
    assert [result.log_probs for result in plain] == [None] * 3

    token = plain[0].tokens[0]
    named = model.recognize(windows, Options(), classes=(0, token.id))
    assert [result.log_probs.shape for result in named] == [(62, 2), (2, 2), (0, 2)]
    own_frames = named[0].log_probs[token.start // 1280 : token.end // 1280, 1]
    assert own_frames.sum() == pytest.approx(token.log_prob, abs=1e-5)


def test_int8_weights_cannot_saturate_a_16_bit_sum():
    weight = np.random.default_rng(0).uniform(-1, 1, (50, 64)).astype(np.float32)
    weight[0] = 0
    levels, scales = quantize_weight(weight)
    pairs = levels.astype(int).reshape(50, -1, 2)
    worst = np.maximum(pairs.clip(min=0).sum(axis=2), -pairs.clip(max=0).sum(axis=2))
    assert 255 * worst.max() <= np.iinfo(np.int16).max
    assert np.all(np.abs(levels * scales[:, None] - weight) <= 0.501 * scales[:, None])
