"""Granite's driver: one pass of the encoder, then greedy CTC."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, decibels, power
from wordspan.families.base import Decoded, Parts, encode
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.words.ctc import collapse

SHORT_S, SHORT_PADDING_S = 1.5, 0.96
# A longer clip is padded only at an edge that has sound this near it, and this near the peak.
EDGE_S, EDGE_DB, PADDING_S = 0.1, 25.0, 0.24


@dataclass(frozen=True)
class CtcDriver:
    parts: Parts

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]:
        return [self._decode(samples, classes) for samples in windows]

    def log_probs(self, samples: Floats) -> Floats:
        """`[frames, vocab]`. Audio shorter than a frame has none."""
        spec = self.parts.spec
        features = self.parts.frontend(samples, spec.audio)
        frames = len(features) // spec.subsampling
        if not frames:
            return np.zeros((0, spec.decode.vocab), np.float32)
        return encode(self.parts.sessions["encoder"], features, frames, spec.subsampling)

    def _decode(self, samples: Floats, classes: Sequence[int]) -> Decoded:
        spec = self.parts.spec
        frame, (before, after) = spec.frame_samples, _padding(samples, spec)
        log_probs = self.log_probs(np.pad(samples, (before * frame, after * frame), "mean"))
        best = log_probs.argmax(axis=1)
        probabilities = np.exp(log_probs[np.arange(len(best)), best])
        tokens = collapse(best.tolist(), probabilities.tolist(), spec.decode.blank_token_id, frame)
        real = log_probs[before : len(log_probs) - after]
        return Decoded(
            [token.within(-before * frame, len(samples)) for token in tokens],
            real[:, list(classes)] if classes else None,
        )


def _padding(samples: Floats, spec: ModelSpec) -> tuple[int, int]:
    """Frames of silence to put before and after. Granite loses a word that touches an edge."""
    rate = spec.audio.sample_rate
    level_db = decibels(power(samples, rate))
    if not len(level_db):
        return 0, 0
    is_short = len(samples) < SHORT_S * rate
    wanted = round((SHORT_PADDING_S if is_short else PADDING_S) * rate / spec.frame_samples)
    frames = min(wanted, (spec.window_samples - len(samples)) // (2 * spec.frame_samples))
    loud = level_db > level_db.max() - EDGE_DB
    edge = round(EDGE_S / STEP_S)
    before, after = (is_short or bool(steps.any()) for steps in (loud[:edge], loud[-edge:]))
    return frames * before, frames * after
