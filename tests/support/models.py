"""Reaching inside a loaded model."""

from dataclasses import dataclass

import pytest
import soundfile

from wordspan import ModelError
from wordspan.bundles.source import locate
from wordspan.inference.candidates import LoadOptions
from wordspan.inference.model import Model
from wordspan.inference.prepare import prepare

PARAKEET, COHERE = "parakeet-tdt-0-6b-v3", "cohere-transcribe"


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


def need_weights(model):
    try:
        locate(model).fetch(model)
    except ModelError as error:
        pytest.skip(f"needs the real weights: {error}")


def read_16k(path):
    samples, rate = soundfile.read(path, dtype="float32")
    assert rate == 16_000
    return samples
