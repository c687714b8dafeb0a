"""Store what transformers computes in float32, for tests to compare against: `make reference`."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import (
    AutoModelForCTC,
    AutoProcessor,
    CohereAsrFeatureExtractor,
    WhisperForConditionalGeneration,
)

from wordspan.audio.sample import SAMPLE_RATE, read_sample
from wordspan.bundles.source import catalogue

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.models import TINY_WHISPER
from support.whisper import PROMPTED, clip_named

DATA = Path(__file__).parents[1] / "tests" / "data"
# In samples of the built-in clip, repeated. Between them: an odd count of mel frames, of rows and
# of half-rate frames, a single encoder frame, and more than one attention block in every layer.
LENGTHS = (1_280, 16_170, 40_320, 79_987, 200_700)
KEPT_ROWS = 8
# Either side of each change in how PyTorch draws normal values.
NOISE_LENGTHS = (1, 15, 16, 17, 31, 16_000)


def kept_rows(features: np.ndarray) -> np.ndarray:
    """A few rows, the first and the last among them."""
    return np.linspace(0, len(features) - 1, KEPT_ROWS).astype(int)


def granite() -> None:
    manifest = catalogue()["granite-5-ctc"]
    pinned = {"pretrained_model_name_or_path": manifest.source, "revision": manifest.revision}
    processor = AutoProcessor.from_pretrained(**pinned)
    model = AutoModelForCTC.from_pretrained(**pinned, dtype=torch.float32)
    stored = {"lengths": np.array(LENGTHS)}
    for length in LENGTHS:
        inputs = processor([np.resize(read_sample(), length)], sampling_rate=SAMPLE_RATE)
        best = model(**inputs).logits[0].log_softmax(-1).max(-1)
        features = inputs["input_features"][0].numpy()
        stored |= {
            f"rows_{length}": kept_rows(features),
            f"features_{length}": features[kept_rows(features)],
            f"classes_{length}": best.indices.numpy().astype(np.int16),
            f"log_probs_{length}": best.values.numpy(),
        }
    np.savez_compressed(DATA / "granite.npz", **stored)


def cohere() -> None:
    """Its frontend has no weights, and the reference's defaults are the checkpoint's settings."""
    stored = {"lengths": np.array(LENGTHS)}
    for length in NOISE_LENGTHS:
        generator = torch.Generator().manual_seed(length)
        stored[f"noise_{length}"] = torch.randn(length, generator=generator).numpy()
    for length in LENGTHS:
        # From mid-speech: on digital silence alone, the reference normalises its own rounding.
        clip = np.resize(np.roll(read_sample(), SAMPLE_RATE), length)
        inputs = CohereAsrFeatureExtractor()([clip], sampling_rate=SAMPLE_RATE, return_tensors="pt")
        features = inputs["input_features"][inputs["attention_mask"]].numpy()
        stored[f"rows_{length}"] = kept_rows(features)
        stored[f"features_{length}"] = features[kept_rows(features)]
    np.savez_compressed(DATA / "cohere.npz", **stored)


def whisper() -> None:
    processor = AutoProcessor.from_pretrained(TINY_WHISPER)
    model = WhisperForConditionalGeneration.from_pretrained(TINY_WHISPER, dtype=torch.float32)
    stored = []
    for clip, language in PROMPTED:
        inputs = processor(clip_named(clip), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        stored.append(model.generate(**inputs, language=language, task="transcribe")[0].tolist())
    (DATA / "whisper.json").write_text(json.dumps(stored) + "\n")


if __name__ == "__main__":
    with torch.inference_mode():
        granite()
        cohere()
        whisper()
