"""The built-in clips: a few seconds of two synthetic voices, made by `scripts/make_sample.py`."""

import wave
from pathlib import Path

import numpy as np

from wordspan.arrays import Floats

PATH = Path(__file__).parents[1] / "assets" / "sample.wav"
OTHER_VOICE = PATH.with_name("other_voice.wav")
TEXT = "Every word has its place in time. Can you hear where it begins?"
SAMPLE_RATE = 16_000


def read_sample(path: Path = PATH) -> Floats:
    with wave.open(str(path)) as file:
        pcm = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    return np.asarray(pcm / 32768, np.float32)
