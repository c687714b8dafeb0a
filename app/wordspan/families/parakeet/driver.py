"""The transducer driver: greedy token-and-duration decoding, the same on every runtime."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.families.base import Decoded, Parts, encode
from wordspan.families.parakeet.hypothesis import Hypothesis, Step
from wordspan.families.parakeet.rescue import rescue
from wordspan.families.parakeet.search import keyword_steps
from wordspan.options import Options
from wordspan.words.keywords.tree import KeywordTree, keyword_tree
from wordspan.words.spelling import Piece, spell
from wordspan.words.tokens import Token


class TransducerDriver:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._spec = parts, parts.spec
        theirs = set(parts.sessions["step"].inputs) - {"frame", "frames", "embedding"}
        if theirs != set(parts.spec.decode.pred_state):
            raise ModelError(f"decode.pred_state: the step graph's state is {sorted(theirs)}.")

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]:
        if classes:
            raise ValueError("a transducer has no class probabilities for each frame")
        transcribe = partial(self.tokens, keywords=keyword_tree(options.keywords, options.language))
        return [Decoded(rescue(samples, transcribe, self._parts)) for samples in windows]

    def tokens(self, samples: Floats, keywords: KeywordTree | None = None) -> list[Token]:
        """One pass over the audio. A token lasts for its duration, and at least one frame."""
        size = self._spec.frame_samples
        return [
            Token(s.id, s.frame * size, (s.frame + max(s.duration, 1)) * size, s.log_prob)
            for s in self.steps(samples, keywords)
            if s.id != self._spec.decode.blank_token_id
        ]

    def steps(self, samples: Floats, keywords: KeywordTree | None = None) -> Iterator[Step]:
        at = Hypothesis.start(self._parts, self._encode(samples))
        while not at.is_done:
            spelled = keyword_steps(at, keywords, self._pieces) if keywords else ()
            for step in spelled or [at.step(at.best)]:
                yield step
                at = at.after(step)

    @cached_property
    def _pieces(self) -> Sequence[Piece]:
        return spell(self._parts.vocabulary, self._spec.decode.vocab)

    def _encode(self, samples: Floats) -> Floats:
        features = self._parts.frontend(samples, self._spec.audio)
        frames = -(-len(features) // self._spec.subsampling)
        return encode(self._parts.sessions["encoder"], features, frames) if frames else features
