"""Reaching inside a loaded model."""

from dataclasses import dataclass

import pytest
import soundfile

import wordspan
from wordspan.backends.machine import processor_flags
from wordspan.inference.model import Model
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare

PARAKEET, COHERE = "parakeet-tdt-0-6b-v3", "cohere-transcribe"
TINY_WHISPER = "openai/whisper-tiny"
# By the processor alone, so that an install which has lost its kernels fails their tests.
HAS_KERNELS = bool({"avx2", "asimddp"} & processor_flags())
NO_KERNELS = "the native backend needs Linux, and AVX2 or Arm's dot product"

needs_native = pytest.mark.skipif(not HAS_KERNELS, reason=NO_KERNELS)
CPU_RUNTIMES = ["onnx", pytest.param("native", marks=needs_native)]


@dataclass
class Bucketed:
    """Makes a free-length session pad to buckets. Only the mask can keep the `garbage` out."""

    session: object
    buckets: tuple
    garbage: float = 0.0

    def run(self, inputs):
        assert len(inputs["features"]) in self.buckets
        features = inputs["features"] + self.garbage * (1 - inputs["mask"])
        return self.session.run(inputs | {"features": features})


def on_onnx(model, precision):
    return Model(prepare(LoadOptions(str(model), "onnx", precision)), threads=2)


def read_16k(path):
    samples, rate = soundfile.read(path, dtype="float32")
    assert rate == 16_000
    return samples


def load_native(model):
    if not HAS_KERNELS:
        pytest.skip(NO_KERNELS)
    transcriber = wordspan.load(model, runtime="native")
    assert transcriber._model.bundle.runtime == "native"
    return transcriber
