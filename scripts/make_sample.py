"""Synthesise the built-in clips with two of Piper's voices, whose data is in the public domain.

    .venv/bin/pip install --group voice && .venv/bin/python scripts/make_sample.py

The stored reference outputs depend on the clip, so run `make reference` afterwards.
"""

import os
import wave
from pathlib import Path

import numpy as np
import soxr
from huggingface_hub import hf_hub_download

from wordspan.audio.sample import OTHER_VOICE, PATH, SAMPLE_RATE, TEXT

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from piper import PiperVoice, SynthesisConfig

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
VOICES = {PATH: VOICE, OTHER_VOICE: "en/en_US/john/medium/en_US-john-medium.onnx"}
PAUSE_S = 0.25


def load_voice(voice: str = VOICE) -> PiperVoice:
    files = (hf_hub_download(REPOSITORY, name) for name in (voice, f"{voice}.json"))
    return PiperVoice.load(*files, include_alignments=True)


def speak(voice: PiperVoice, path: Path) -> None:
    rate = voice.config.sample_rate
    # Without noise the voice is deterministic.
    sentences = voice.synthesize(TEXT, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7))
    pause = np.zeros(round(PAUSE_S * rate), np.float32)
    parts = [part for sentence in sentences for part in (sentence.audio_float_array, pause)]
    samples = soxr.resample(np.concatenate([pause, *parts]), rate, SAMPLE_RATE)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.rint(samples * 32767).astype("<i2").tobytes())


if __name__ == "__main__":
    for path, name in VOICES.items():
        speak(load_voice(name), path)
