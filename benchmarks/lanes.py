"""The speed of Cohere's decoder with one lane and with all, on ONNX Runtime. Linux only.

Only the step graph is built. What the lanes hear is noise, since the work doesn't depend on it, so
a checkpoint from `scripts/random_checkpoint.py` will do.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from machine import processor

from wordspan.bundles.checkpoint import open_weights
from wordspan.bundles.manifest import PRECISIONS
from wordspan.bundles.source import WEIGHTS_FILE, Source, locate
from wordspan.cores import usable_cores
from wordspan.families.base import Parts
from wordspan.families.cohere import COHERE
from wordspan.families.cohere.decoder import Decoder
from wordspan.graph import onnx
from wordspan.runtimes.onnx import OnnxSession

FRAMES, STEPS, ROUNDS = 375, 120, 3  # 30 s of speech, and about the tokens that it takes.


def decoder_parts(source: Source, checkpoint: Path, precision: str, folder: Path) -> Parts:
    spec, weights = source.manifest, open_weights(checkpoint / WEIGHTS_FILE)
    network = partial(COHERE.networks["step"], spec=spec, weights=weights, mel_frames=None)
    onnx.emit(network, folder / "step.onnx", folder / "step.weights", precision)
    sessions = {"step": OnnxSession(folder / "step.onnx", usable_cores())}
    return Parts(spec, COHERE.frontends["nemo"], sessions, embedding=weights[COHERE.embedding])


def tokens_per_s(parts: Parts, lanes: int) -> float:
    arch = parts.spec.arch
    shape = lanes, FRAMES, 2 * arch.decoder_layers * arch.decoder_hidden
    encoded = list(np.random.default_rng(0).standard_normal(shape, np.float32))
    started = time.perf_counter()
    decoder, ids = Decoder(parts, encoded, None), range(lanes)
    for _ in range(STEPS):
        ids = decoder.step(ids)[0].argmax(axis=1)
    return lanes * STEPS / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="cohere-transcribe")
    model = parser.parse_args().model
    source = locate(model)
    checkpoint, lanes = source.fetch(model), source.manifest.lanes
    print(processor())
    for precision in PRECISIONS["onnx"]:
        with tempfile.TemporaryDirectory() as folder:
            parts = decoder_parts(source, checkpoint, precision, Path(folder))
            rounds = [[tokens_per_s(parts, count) for count in (1, lanes)] for _ in range(ROUNDS)]
        one, many = map(median, zip(*rounds, strict=True))
        print(
            f"{precision}: {one:.0f} tokens a second in one lane, "
            f"{many:.0f} in {lanes}: {many / one:.2f} times"
        )


if __name__ == "__main__":
    main()
