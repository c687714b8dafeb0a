"""A transducer's place in a window, from which any token may be tried."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Parts, finite
from wordspan.families.parakeet.network import STEP_FRAMES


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
    ahead: Mapping[str, Floats] | None = None
    """The step graph's outputs from this frame on, if a run before the last blank gave them."""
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
        # A blank that stayed put would repeat for ever.
        least = int(token == decode.blank_token_id)
        return Step(self.frame, token, max(duration, least), log_prob)

    def after(self, step: Step) -> "Hypothesis":
        if step not in self._tried:
            self._tried[step] = self._advanced(step)
        return self._tried[step]

    def _advanced(self, step: Step) -> "Hypothesis":
        decode, outputs = self.parts.spec.decode, self._outputs
        is_blank = step.id == decode.blank_token_id
        emitted = self.emitted_here + (not is_blank)
        advance = step.duration or int(emitted == decode.max_symbols_per_step)
        moved = replace(self, frame=self.frame + advance, emitted_here=0 if advance else emitted)
        if is_blank:
            logits = outputs["logits"][advance:]
            return replace(moved, ahead={**outputs, "logits": logits} if len(logits) else None)
        state = {name: outputs[f"{name}_out"] for name in self.state}
        return replace(moved, last=step.id, state=state, ahead=None)

    @cached_property
    def _best_log_prob(self) -> float:
        return -float(np.log(np.exp(self.logits - self.logits[self.best]).sum()))

    @cached_property
    def _outputs(self) -> Mapping[str, Floats]:
        return self.ahead or self._run()

    def _run(self) -> Mapping[str, Floats]:
        assert self.parts.embedding is not None
        session, embedding = self.parts.sessions["step"], self.parts.embedding[self.last, None]
        # The step graph of an older bundle takes one frame.
        name, count = ("frames", STEP_FRAMES) if "frames" in session.inputs else ("frame", 1)
        frames = self.frames.take(range(self.frame, self.frame + count), axis=0, mode="clip")
        outputs = session.run({name: frames, "embedding": embedding, **self.state})
        finite(outputs["logits"])
        return outputs
