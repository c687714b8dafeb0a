"""The transducer driver: greedy token-and-duration decoding, the same on every runtime."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.families.base import Decoded, Parts, encode, finite
from wordspan.families.parakeet.rescue import rescue
from wordspan.options import Options
from wordspan.words.tokens import Token


@dataclass(frozen=True)
class Step:
    """One verdict of the joint: a token or a blank."""

    frame: int
    id: int
    duration: int
    log_prob: float


class TransducerDriver:
    def __init__(self, parts: Parts) -> None:
        assert parts.embedding is not None
        self._parts, self._spec, self._embedding = parts, parts.spec, parts.embedding
        theirs = set(parts.sessions["step"].inputs) - {"frame", "embedding"}
        if theirs != set(parts.spec.decode.pred_state):
            raise ModelError(f"decode.pred_state: the step graph's state is {sorted(theirs)}.")

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Decoded]:
        if classes:
            raise ValueError("a transducer has no class probabilities for each frame")
        return [Decoded(rescue(samples, self.tokens, self._parts)) for samples in windows]

    def tokens(self, samples: Floats) -> list[Token]:
        """One pass over the audio. A token lasts for its duration, and at least one frame."""
        size = self._spec.frame_samples
        return [
            Token(s.id, s.frame * size, (s.frame + max(s.duration, 1)) * size, s.log_prob)
            for s in self.steps(samples)
            if s.id != self._spec.decode.blank_token_id
        ]

    def steps(self, samples: Floats) -> Iterator[Step]:
        decode, frames = self._spec.decode, self._encode(samples)
        zeros = np.zeros_like(self._embedding[:1])
        state, last = dict.fromkeys(decode.pred_state, zeros), decode.blank_token_id
        frame = emitted_here = 0
        while frame < len(frames):
            inputs = {"frame": frames[frame, None], "embedding": self._embedding[last, None]}
            outputs = self._parts.sessions["step"].run(inputs | state)
            step = self._choose(frame, finite(outputs["logits"][0]))
            yield step
            if step.id != decode.blank_token_id:
                state, last = {name: outputs[f"{name}_out"] for name in state}, step.id
                emitted_here += 1
            if advance := step.duration or int(emitted_here == decode.max_symbols_per_step):
                frame, emitted_here = frame + advance, 0

    def _encode(self, samples: Floats) -> Floats:
        features = self._parts.frontend(samples, self._spec.audio)
        frames = -(-len(features) // self._spec.subsampling)
        return encode(self._parts.sessions["encoder"], features, frames) if frames else features

    def _choose(self, frame: int, logits: Floats) -> Step:
        decode = self._spec.decode
        tokens, durations = logits[: decode.vocab], logits[decode.vocab :]
        best = int(tokens.argmax())
        log_prob = -float(np.log(np.exp(tokens - tokens[best]).sum()))
        least = int(best == decode.blank_token_id)  # A blank that stayed put would repeat for ever.
        return Step(frame, best, max(decode.durations[durations.argmax()], least), log_prob)
