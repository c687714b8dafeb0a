"""Granite's driver: one pass of the encoder, then greedy CTC."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Decoded, Parts, encode
from wordspan.options import Options
from wordspan.words.ctc import collapse


@dataclass(frozen=True)
class CtcDriver:
    parts: Parts

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]:
        return [self._decode(self.log_probs(samples), classes) for samples in windows]

    def log_probs(self, samples: Floats) -> Floats:
        """`[frames, vocab]`. Audio shorter than a frame has none."""
        spec = self.parts.spec
        features = self.parts.frontend(samples, spec.audio)
        frames = len(features) // spec.subsampling
        if not frames:
            return np.zeros((0, spec.decode.vocab), np.float32)
        return encode(self.parts.sessions["encoder"], features, frames, spec.subsampling)

    def _decode(self, log_probs: Floats, classes: Sequence[int]) -> Decoded:
        spec, best = self.parts.spec, log_probs.argmax(axis=1)
        probabilities = np.exp(log_probs[np.arange(len(best)), best])
        tokens = collapse(
            best.tolist(), probabilities.tolist(), spec.decode.blank_token_id, spec.frame_samples
        )
        return Decoded(tokens, log_probs[:, list(classes)] if classes else None)
