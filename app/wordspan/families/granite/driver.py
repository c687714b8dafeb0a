"""Granite's driver: one pass of the encoder, then greedy CTC."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Decoded, Parts, encode
from wordspan.families.granite.padding import padded, padding_frames
from wordspan.options import Options
from wordspan.words.ctc import collapse
from wordspan.words.keywords.spotting import spot
from wordspan.words.keywords.tree import KeywordTree, keyword_tree
from wordspan.words.spelling import Piece, spell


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
        frame, (before, after) = spec.frame_samples, padding_frames(samples, spec)
        log_probs = self.log_probs(padded(samples, before, after, spec))
        best = spot(log_probs, keywords, self._pieces) if keywords else log_probs.argmax(axis=1)
        probabilities = np.exp(log_probs[np.arange(len(best)), best])
        tokens = collapse(best.tolist(), probabilities.tolist(), spec.decode.blank_token_id, frame)
        return Decoded(
            [token.within(-before * frame, len(samples)) for token in tokens],
            log_probs[before : len(best) - after, list(classes)] if classes else None,
        )
