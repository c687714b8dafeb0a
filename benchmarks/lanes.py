"""The speed of Cohere's decoder with one lane and with all, on ONNX Runtime. Linux only.

Only the step graph is built. The lanes attend to noise, since the work doesn't depend on it, so
a checkpoint from `scripts/random_checkpoint.py` will do.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from machine import processor

from wordspan.backends import BACKENDS
from wordspan.backends.base import GraphSpec
from wordspan.backends.machine import usable_cores
from wordspan.bundles.build import open_weights
from wordspan.bundles.source import WEIGHTS_FILE, ModelSource, locate
from wordspan.families.attention.decoder import Decoder
from wordspan.families.base import Resources
from wordspan.families.cohere import COHERE

ONNX = BACKENDS["onnx"]
FRAMES, STEPS, ROUNDS = 375, 120, 3  # 30 s of speech, and about the tokens that it takes.


def decoder_resources(
    source: ModelSource, checkpoint: Path, precision: str, folder: Path
) -> Resources:
    spec, weights = source.manifest.spec, open_weights(checkpoint / WEIGHTS_FILE)
    graph = GraphSpec({key: folder / f"step{end}" for key, end in ONNX.suffixes.items()}, precision)
    ONNX.emit(lambda frames, g: COHERE.networks["step"](g, spec, weights, frames), graph)
    sessions = {"step": ONNX.open(graph, usable_cores(), None)}
    return Resources(spec, sessions, embedding=weights[COHERE.embedding])


def tokens_per_s(resources: Resources, lanes: int) -> float:
    arch = resources.spec.arch
    shape = lanes, FRAMES, 2 * arch.decoder_layers * arch.decoder_hidden
    encoded = list(np.random.default_rng(0).standard_normal(shape, np.float32))
    started = time.perf_counter()
    decoder, ids = Decoder(resources, encoded), range(lanes)
    for _ in range(STEPS):
        ids = decoder.step(ids)[0].argmax(axis=1)
    return lanes * STEPS / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="cohere-transcribe")
    model = parser.parse_args().model
    source = locate(model)
    checkpoint, lanes = source.fetch(model), source.manifest.spec.batch_size
    print(processor())
    for precision in ONNX.precisions:
        with tempfile.TemporaryDirectory() as folder:
            resources = decoder_resources(source, checkpoint, precision, Path(folder))
            rounds = [
                [tokens_per_s(resources, count) for count in (1, lanes)] for _ in range(ROUNDS)
            ]
        one, many = map(median, zip(*rounds, strict=True))
        print(
            f"{precision}: {one:.0f} tokens a second in one lane, "
            f"{many:.0f} in {lanes}: {many / one:.2f} times"
        )


if __name__ == "__main__":
    main()
