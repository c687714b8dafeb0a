"""The attention driver: each window is encoded alone, and then several are decoded together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.families.attention.decoder import Decoder
from wordspan.families.attention.greedy import Generated, generate
from wordspan.families.attention.lanes import Lane
from wordspan.families.attention.loops import Loop, find_loop, is_hurried
from wordspan.families.attention.silence import trim_silence
from wordspan.families.attention.spec import AttentionSpec
from wordspan.families.attention.timing import timed_tokens, toward_start
from wordspan.families.base import Hypothesis, Resources
from wordspan.keywords.tree import keyword_tree
from wordspan.options import Options
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words.tokens import Token

Spec = TypeVar("Spec", bound=AttentionSpec)


class AttentionDriver(ABC, Generic[Spec]):
    def __init__(self, resources: Resources[Spec]) -> None:
        self.resources = resources

    @abstractmethod
    def encode(self, samples: Floats) -> Floats:
        """A row of keys and values for each encoder frame. Empty audio has none."""

    @abstractmethod
    def prompt(self, language: str) -> Sequence[int]:
        """The ids that the decoder is fed before it writes."""

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        lanes = self.resources.spec.batch_size
        hypotheses = []
        for first in range(0, len(windows), lanes):
            hypotheses += self._decode_batch(windows[first : first + lanes], options)
        return hypotheses

    def _decode_batch(self, windows: Sequence[Floats], options: Options) -> list[Hypothesis]:
        spec = self.resources.spec
        language = spec.prompt_language(options.language) or ""
        keywords = keyword_tree(options.keywords, options.language)
        trimmed = [trim_silence(samples, spec) for samples in windows]
        encoded = [self.encode(window.samples) for window in trimmed]
        decoder, frames = Decoder(self.resources, encoded), list(map(len, encoded))
        outputs = generate(self.resources, decoder, frames, self.prompt(language), keywords)
        return [
            self._hypothesis(generated, window, language)
            for generated, window in zip(outputs, trimmed, strict=True)
        ]

    def _hypothesis(self, generated: Generated, window: Window, language: str) -> Hypothesis:
        spec = self.resources.spec
        kept, warnings = without_loop(generated, spec)
        tokens = [token.within(window.start, window.end) for token in timed(kept, spec)]
        return Hypothesis(tokens, language if tokens else None, warnings=warnings)


def without_loop(
    generated: Generated, spec: AttentionSpec
) -> tuple[Generated, tuple[TranscriptWarning, ...]]:
    """Without repeats that the audio doesn't hold; and what to warn of."""
    lane, loop = generated.lane, find_loop(generated.lane.ids)
    if loop and (_ran_out(lane, loop) or is_hurried(timed(generated, spec)[loop.start : loop.end])):
        repeats = slice(loop.start + loop.period, loop.end)
        ids = tuple(np.delete(lane.ids, repeats).tolist())
        probabilities = tuple(np.delete(lane.probabilities, repeats).tolist())
        lane = replace(lane, ids=ids, probabilities=probabilities)
        kept = Generated(lane, np.delete(generated.attention, repeats, axis=0))
        return kept, (TranscriptWarning(Kind.STUCK),)
    warnings: tuple[TranscriptWarning, ...] = (TranscriptWarning(Kind.REPEATS),) if loop else ()
    if lane.ids and not lane.ended:
        warnings += (TranscriptWarning(Kind.TOKEN_LIMIT, facts={"limit": lane.limit}),)
    return generated, warnings


def timed(generated: Generated, spec: AttentionSpec) -> list[Token]:
    lane = generated.lane
    if not lane.ids:
        return []
    attention = toward_start(generated.attention, spec.lookahead_nats)
    return timed_tokens(lane.ids, lane.probabilities, attention, spec.frame_samples)


def _ran_out(lane: Lane, loop: Loop) -> bool:
    return not lane.ended and loop.end == len(lane.ids)
