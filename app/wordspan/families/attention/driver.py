"""The attention driver: each window is encoded alone, and then several are decoded together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.families.attention.greedy import Generated, generate
from wordspan.families.attention.lanes import Lane
from wordspan.families.attention.loops import find_loop
from wordspan.families.attention.silence import trim_silence
from wordspan.families.attention.spec import AttentionSpec
from wordspan.families.attention.timing import timed_tokens
from wordspan.families.base import Hypothesis, Resources
from wordspan.keywords.tree import keyword_tree
from wordspan.options import Options
from wordspan.warnings import Kind, TranscriptWarning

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
        language = spec.prompt_language(options.language)
        keywords = keyword_tree(options.keywords, options.language)
        trimmed = [trim_silence(samples, spec) for samples in windows]
        encoded = [self.encode(window.samples) for window in trimmed]
        outputs = generate(self.resources, encoded, self.prompt(language), keywords)
        return [
            self._hypothesis(generated, window, language)
            for generated, window in zip(outputs, trimmed, strict=True)
        ]

    def _hypothesis(self, generated: Generated, window: Window, language: str) -> Hypothesis:
        lane = generated.lane
        if not lane.ids:
            return Hypothesis([])
        kept, warnings = _usable(lane)
        tokens = timed_tokens(
            lane.ids[:kept],
            lane.probabilities[:kept],
            generated.attention[: kept + lane.ended],
            self.resources.spec.frame_samples,
        )
        tokens = [token.within(window.start, window.end) for token in tokens]
        return Hypothesis(tokens, language, warnings=warnings)


def _usable(lane: Lane) -> tuple[int, tuple[TranscriptWarning, ...]]:
    """How many of a lane's tokens to keep, and what to warn of."""
    count = len(lane.ids)
    loop = find_loop(lane.ids)
    repeats = (TranscriptWarning(Kind.REPEATS),) if loop else ()
    if lane.finish_reason == "eos":
        return count, repeats
    if loop and loop.end == count:
        return loop.start + loop.period, (TranscriptWarning(Kind.STUCK),)
    return count, (*repeats, TranscriptWarning(Kind.TOKEN_LIMIT, facts={"limit": lane.limit}))
