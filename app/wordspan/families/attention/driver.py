"""The attention driver: each window is encoded alone, and then several are decoded together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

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
        tokens, warnings = heard_tokens(generated, self.resources.spec)
        tokens = [token.within(window.start, window.end) for token in tokens]
        return Hypothesis(tokens, language if tokens else None, warnings=warnings)


def heard_tokens(
    generated: Generated, spec: AttentionSpec
) -> tuple[list[Token], tuple[TranscriptWarning, ...]]:
    """With their times, and without a loop that the audio doesn't hold; and what to warn of."""
    lane = generated.lane
    if not lane.ids:
        return [], ()

    def first(count: int) -> list[Token]:
        attention = generated.attention[: count + (lane.ended and count == len(lane.ids))]
        ids, probabilities = lane.ids[:count], lane.probabilities[:count]
        attention = toward_start(attention, spec.lookahead_nats)
        return timed_tokens(ids, probabilities, attention, spec.frame_samples)

    tokens, loop = first(len(lane.ids)), find_loop(lane.ids)
    if loop and (is_hurried(tokens[loop.start : loop.end]) or _ran_out(lane, loop)):
        return first(loop.start + loop.period), (TranscriptWarning(Kind.STUCK),)
    warnings: tuple[TranscriptWarning, ...] = (TranscriptWarning(Kind.REPEATS),) if loop else ()
    if not lane.ended:
        warnings += (TranscriptWarning(Kind.TOKEN_LIMIT, facts={"limit": lane.limit}),)
    return tokens, warnings


def _ran_out(lane: Lane, loop: Loop) -> bool:
    return not lane.ended and loop.end == len(lane.ids)
