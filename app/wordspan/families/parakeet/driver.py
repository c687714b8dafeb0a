"""The transducer driver: greedy token-and-duration decoding, the same on every runtime."""

from collections.abc import Iterator, Sequence
from functools import partial

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.families.base import Hypothesis, Resources
from wordspan.families.fastconformer import encode_samples
from wordspan.families.parakeet.rescue import rescue
from wordspan.families.parakeet.search import DecoderState, Step, keyword_steps
from wordspan.families.parakeet.spec import ParakeetSpec
from wordspan.options import Options
from wordspan.words.keywords.tree import KeywordTree, keyword_tree
from wordspan.words.tokens import Token


class TransducerDriver:
    def __init__(self, resources: Resources[ParakeetSpec]) -> None:
        self._resources, self._spec = resources, resources.spec
        theirs = set(resources.sessions["step"].inputs) - {"frame", "frames", "embedding"}
        if theirs != set(self._spec.decode.pred_state):
            raise ModelError(f"decode.pred_state: the step graph's state is {sorted(theirs)}.")

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        transcribe = partial(self.tokens, keywords=keyword_tree(options.keywords, options.language))
        return [Hypothesis(rescue(samples, transcribe, self._resources)) for samples in windows]

    def tokens(self, samples: Floats, keywords: KeywordTree | None = None) -> list[Token]:
        """One pass over the audio. A token lasts for its duration, and at least one frame."""
        size = self._spec.frame_samples
        return [
            Token(s.id, s.frame * size, (s.frame + max(s.duration, 1)) * size, s.log_prob)
            for s in self.steps(samples, keywords)
            if s.id != self._spec.decode.blank_token_id
        ]

    def steps(self, samples: Floats, keywords: KeywordTree | None = None) -> Iterator[Step]:
        frames = encode_samples(samples, self._spec, self._resources.sessions["encoder"])
        state = DecoderState.start(self._resources, frames)
        while not state.is_done:
            spelled = keyword_steps(state, keywords, self._resources.pieces) if keywords else ()
            for step in spelled or [state.step(state.best)]:
                yield step
                state = state.after(step)
