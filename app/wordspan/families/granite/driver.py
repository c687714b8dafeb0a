"""Granite's driver: one pass of the encoder, then greedy CTC."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Decoded, Parts, encode
from wordspan.families.spec import ModelSpec
from wordspan.options import Options
from wordspan.words.ctc import collapse
from wordspan.words.keywords.spotting import spot
from wordspan.words.keywords.tree import KeywordTree, keyword_tree
from wordspan.words.spelling import Piece, spell

# Granite mishears a word that is cut tightly, so a clip this short gets silence on both sides.
SHORT_S, PADDING_S = 1.5, 0.96
FADE_S = 0.03  # A hard cut against that silence is a click, which sounds like a consonant.


@dataclass(frozen=True)
class CtcDriver:
    parts: Parts

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]:
        keywords = keyword_tree(options.keywords, options.language)
        return [self._decode(samples, keywords, classes) for samples in windows]

    def log_probs(self, samples: Floats) -> Floats:
        """`[frames, vocab]`. Audio shorter than a frame has none."""
        spec = self.parts.spec
        features = self.parts.frontend(samples, spec.audio)
        frames = len(features) // spec.subsampling
        if not frames:
            return np.zeros((0, spec.decode.vocab), np.float32)
        return encode(self.parts.sessions["encoder"], features, frames, spec.subsampling)

    @cached_property
    def _pieces(self) -> Sequence[Piece]:
        return spell(self.parts.vocabulary, self.parts.spec.decode.vocab)

    def _decode(
        self, samples: Floats, keywords: KeywordTree | None, classes: Sequence[int]
    ) -> Decoded:
        spec = self.parts.spec
        frame, padding = spec.frame_samples, _padding_frames(len(samples), spec)
        log_probs = self.log_probs(_in_silence(samples, padding * frame, spec.audio.sample_rate))
        best = spot(log_probs, keywords, self._pieces) if keywords else log_probs.argmax(axis=1)
        probabilities = np.exp(log_probs[np.arange(len(best)), best])
        tokens = collapse(best.tolist(), probabilities.tolist(), spec.decode.blank_token_id, frame)
        return Decoded(
            [token.within(-padding * frame, len(samples)) for token in tokens],
            log_probs[padding : len(best) - padding, list(classes)] if classes else None,
        )


def _padding_frames(samples: int, spec: ModelSpec) -> int:
    rate, room = spec.audio.sample_rate, (spec.window_samples - samples) // 2
    wanted = round(PADDING_S * rate) if 0 < samples < SHORT_S * rate else 0
    return min(wanted, room) // spec.frame_samples


def _in_silence(samples: Floats, padding_samples: int, sample_rate: int) -> Floats:
    if not padding_samples:
        return samples
    position = np.arange(len(samples), dtype=np.float32)
    gain = np.minimum(np.minimum(position, position[::-1]) / (FADE_S * sample_rate), 1)
    return np.pad((samples - samples.mean()) * gain, padding_samples)
