"""A transducer's place in a window, from which any token may be tried."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Parts, finite


@dataclass(frozen=True)
class Step:
    """One verdict of the joint: a token or a blank."""

    frame: int
    id: int
    duration: int
    log_prob: float


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Runs the step graph once at most, and remembers what was tried from here."""

    parts: Parts
    frames: Floats
    last: int
    state: Mapping[str, Floats]
    """The prediction network's, before `last`."""
    frame: int = 0
    emitted_here: int = 0
    _tried: dict[Step, "Hypothesis"] = field(default_factory=dict, init=False)

    @classmethod
    def start(cls, parts: Parts, frames: Floats) -> "Hypothesis":
        assert parts.embedding is not None
        decode, zeros = parts.spec.decode, np.zeros_like(parts.embedding[:1])
        return cls(parts, frames, decode.blank_token_id, dict.fromkeys(decode.pred_state, zeros))

    @property
    def is_done(self) -> bool:
        return self.frame >= len(self.frames)

    @property
    def logits(self) -> Floats:
        """Of the tokens and the blank."""
        return np.asarray(self._outputs["logits"][0, : self.parts.spec.decode.vocab])

    @cached_property
    def best(self) -> int:
        return int(self.logits.argmax())

    def step(self, token: int) -> Step:
        decode, logits = self.parts.spec.decode, self.logits
        log_prob = float(logits[token] - logits[self.best]) + self._best_log_prob
        duration = decode.durations[self._outputs["logits"][0, decode.vocab :].argmax()]
        least = int(
            token == decode.blank_token_id
        )  # A blank that stayed put would repeat for ever.
        return Step(self.frame, token, max(duration, least), log_prob)

    def after(self, step: Step) -> "Hypothesis":
        if step not in self._tried:
            self._tried[step] = self._advanced(step)
        return self._tried[step]

    def _advanced(self, step: Step) -> "Hypothesis":
        decode = self.parts.spec.decode
        state, last, emitted = self.state, self.last, self.emitted_here
        if step.id != decode.blank_token_id:
            state = {name: self._outputs[f"{name}_out"] for name in state}
            last, emitted = step.id, emitted + 1
        advance = step.duration or int(emitted == decode.max_symbols_per_step)
        frame, emitted = self.frame + advance, 0 if advance else emitted
        return replace(self, last=last, state=state, frame=frame, emitted_here=emitted)

    @cached_property
    def _best_log_prob(self) -> float:
        return -float(np.log(np.exp(self.logits - self.logits[self.best]).sum()))

    @cached_property
    def _outputs(self) -> Mapping[str, Floats]:
        assert self.parts.embedding is not None
        frame, embedding = self.frames[self.frame, None], self.parts.embedding[self.last, None]
        inputs = {"frame": frame, "embedding": embedding, **self.state}
        outputs = self.parts.sessions["step"].run(inputs)
        finite(outputs["logits"])
        return outputs
