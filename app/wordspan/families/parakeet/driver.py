"""The transducer driver: greedy token-and-duration decoding, the same on every runtime."""

from collections.abc import Iterable, Iterator, Sequence

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.families.base import Hypothesis, Resources
from wordspan.families.fastconformer import encode_samples
from wordspan.families.parakeet.search import DecoderState, Step, keyword_steps
from wordspan.families.parakeet.spec import ParakeetSpec
from wordspan.keywords.tree import KeywordTree, keyword_tree
from wordspan.options import Options
from wordspan.words.tokens import Token


class TransducerDriver:
    def __init__(self, resources: Resources[ParakeetSpec]) -> None:
        self._resources, self._spec = resources, resources.spec
        theirs = set(resources.sessions["step"].inputs) - {"frame", "embedding"}
        if theirs != set(self._spec.decode.pred_state):
            raise ModelError(f"decode.pred_state: the step graph's state is {sorted(theirs)}.")

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        return [Hypothesis(self._decode(samples, options)) for samples in windows]

    def tokens(self, samples: Floats, keywords: KeywordTree | None = None) -> list[Token]:
        """One greedy pass over the audio, in any language."""
        return self._tokens(self.steps(samples, keywords))

    def steps(self, samples: Floats, keywords: KeywordTree | None = None) -> Iterator[Step]:
        return self._greedy(self._start(samples), keywords)

    def _decode(self, samples: Floats, options: Options) -> list[Token]:
        tree = keyword_tree(options.keywords, options.language)
        state = self._start(samples, self._resources.costs(options))
        return self._tokens(self._greedy(state, tree))

    def _start(self, samples: Floats, costs: Floats | None = None) -> DecoderState:
        frames = encode_samples(samples, self._spec, self._resources.sessions["encoder"])
        return DecoderState.start(self._resources, frames, costs)

    def _greedy(self, state: DecoderState, keywords: KeywordTree | None) -> Iterator[Step]:
        while not state.is_done:
            spelled = keyword_steps(state, keywords, self._resources.pieces) if keywords else ()
            for step in spelled or [state.step(state.best)]:
                yield step
                state = state.after(step)

    def _tokens(self, steps: Iterable[Step]) -> list[Token]:
        """A token lasts for its duration, and at least one frame."""
        size = self._spec.frame_samples
        return [
            Token(
                s.id,
                s.frame * size,
                (s.frame + max(s.duration, 1)) * size,
                s.log_prob,
                style_nats=s.style_nats,
            )
            for s in steps
            if s.id != self._spec.decode.blank_token_id
        ]
