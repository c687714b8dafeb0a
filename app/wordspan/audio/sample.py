"""The built-in clip: a few seconds of a synthetic voice, made by `scripts/make_sample.py`."""

import wave
from pathlib import Path

import numpy as np

from wordspan.arrays import Floats

PATH = Path(__file__).parents[1] / "assets" / "sample.wav"
TEXT = "Every word has its place in time. Can you hear where it begins?"
SAMPLE_RATE = 16_000


def read_sample() -> Floats:
    with wave.open(str(PATH)) as file:
        pcm = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    return np.asarray(pcm / 32768, np.float32)
