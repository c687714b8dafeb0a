"""The transducer's search: its state, and a look ahead for keywords wherever a word starts.

A bonus paid piece by piece would lead greedy decoding into keywords that it can't finish. The step
graph is stateless, so each keyword is tried to its end instead, and one that fails changes nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import heappop, heappush

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.base import Resources, finite
from wordspan.families.parakeet.spec import ParakeetSpec
from wordspan.keywords.tree import KeywordTree, Match, Prefix, may_displace, top_classes
from wordspan.words.pieces import EDGE, Piece, is_boundary

# Less than in CTC: a transducer is less sure of itself, and is easily led once a word has begun.
BONUS_PER_PIECE, MAX_PENALTY, CLOSE_PENALTY = 1.5, 5.5, 2.0
MAX_TRIES = 48  # For each word, however many keywords there are.


@dataclass(frozen=True)
class Step:
    """One output of the joint: a token or a blank."""

    frame: int
    id: int
    duration: int
    log_prob: float
    style_nats: float = 0.0


@dataclass(frozen=True, eq=False)
class DecoderState:
    """Runs the step graph once at most, and remembers what was tried from here."""

    resources: Resources[ParakeetSpec]
    frames: Floats
    last: int
    lstm: Mapping[str, Floats]
    """The prediction network's state, before `last`."""
    costs: Floats | None = None
    """What each class loses in the search. Its probability stays the model's own."""
    frame: int = 0
    emitted_here: int = 0
    _tried: dict[Step, "DecoderState"] = field(default_factory=dict, init=False)

    @classmethod
    def start(
        cls, resources: Resources[ParakeetSpec], frames: Floats, costs: Floats | None = None
    ) -> "DecoderState":
        assert resources.embedding is not None
        decode = resources.spec.decode
        zeros = np.zeros_like(resources.embedding[:1], np.float32)
        lstm = dict.fromkeys(decode.pred_state, zeros)
        return cls(resources, frames, decode.blank_token_id, lstm, costs)

    @property
    def is_done(self) -> bool:
        return self.frame >= len(self.frames)

    @property
    def logits(self) -> Floats:
        """Of the tokens and the blank."""
        return np.asarray(self._outputs["logits"][0, : self.resources.spec.decode.vocab])

    @property
    def scores(self) -> Floats:
        return self.logits if self.costs is None else self.logits - self.costs

    @cached_property
    def best(self) -> int:
        return int(self.scores.argmax())

    def step(self, token: int) -> Step:
        decode = self.resources.spec.decode
        log_prob = float(self.logits[token]) - self._log_total
        duration = decode.durations[self._outputs["logits"][0, decode.vocab :].argmax()]
        # A blank that stayed put would repeat for ever.
        least = int(token == decode.blank_token_id)
        style_nats = self.resources.style_nats(self.logits, token)
        return Step(self.frame, token, max(duration, least), log_prob, style_nats)

    def after(self, step: Step) -> "DecoderState":
        if step not in self._tried:
            self._tried[step] = self._advanced(step)
        return self._tried[step]

    def _advanced(self, step: Step) -> "DecoderState":
        decode = self.resources.spec.decode
        is_blank = step.id == decode.blank_token_id
        emitted = self.emitted_here + (not is_blank)
        advance = step.duration or int(emitted == decode.max_symbols_per_step)
        moved = replace(self, frame=self.frame + advance, emitted_here=0 if advance else emitted)
        if is_blank:  # It leaves the prediction network as it was.
            return moved
        lstm = {name: self._outputs[f"{name}_out"] for name in self.lstm}
        return replace(moved, last=step.id, lstm=lstm)

    @cached_property
    def _log_total(self) -> float:
        peak = self.logits.max()
        return float(peak) + float(np.log(np.exp(self.logits - peak).sum()))

    @cached_property
    def _outputs(self) -> Mapping[str, Floats]:
        table = self.resources.embedding
        assert table is not None
        embedding = table[self.last, None].astype(np.float32)
        inputs = {"frame": self.frames[self.frame, None], "embedding": embedding}
        outputs = self.resources.sessions["step"].run({**inputs, **self.lstm})
        finite(outputs["logits"])
        return outputs


@dataclass(frozen=True)
class _Branch:
    prefix: Prefix
    steps: tuple[Step, ...]
    state: DecoderState
    last: Piece

    def __lt__(self, other: "_Branch") -> bool:
        return self.prefix.penalty < other.prefix.penalty


def keyword_steps(
    state: DecoderState, tree: KeywordTree, pieces: Sequence[Piece]
) -> tuple[Step, ...]:
    """Those that spell the keyword which wins from here. Mostly there are none."""
    last = EDGE if pieces[state.last].is_blank else pieces[state.last]
    best = pieces[state.best]
    if not best.letters or not is_boundary(last, best):
        return ()
    finished = _finished(_Branch(Prefix(), (), state, last), tree, pieces)
    for match, steps in sorted(finished, key=lambda found: found[0]):
        if may_displace(match, _displaced(state, steps, pieces), CLOSE_PENALTY):
            return steps
    return ()


def _displaced(
    state: DecoderState, steps: Sequence[Step], pieces: Sequence[Piece]
) -> Iterator[Piece]:
    """The whole words that greedy decoding gives, in the frames of a keyword's steps."""
    last_frame = max(step.frame for step in steps if pieces[step.id].letters)
    while not state.is_done and not (state.frame > last_frame and pieces[state.best].opens):
        yield pieces[state.best]
        state = state.after(state.step(state.best))


def _finished(
    root: _Branch, tree: KeywordTree, pieces: Sequence[Piece]
) -> Iterator[tuple[Match, tuple[Step, ...]]]:
    """The ways to spell a whole keyword. The branch with the least penalty is tried first."""
    branches = [root]
    for _ in range(MAX_TRIES):
        if not branches:
            return
        branch = heappop(branches)
        ending = _ending(branch, tree, pieces)
        if ending:
            yield ending
        for expanded in _expand(branch, tree, pieces):
            heappush(branches, expanded)


def _expand(branch: _Branch, tree: KeywordTree, pieces: Sequence[Piece]) -> Iterator[_Branch]:
    if branch.state.is_done:
        return
    best = pieces[branch.state.best]
    has_moved_on = best.opens and not (best.letters and tree.extend(branch.prefix, best))
    for token, penalty in _candidates(branch):
        piece = pieces[token]
        if not branch.steps and not is_boundary(branch.last, piece):
            continue
        prefix = tree.extend(branch.prefix, piece, penalty)
        if not prefix:
            continue
        step = branch.state.step(token)
        if piece.letters and not piece.opens and has_moved_on:
            step = replace(step, duration=0)  # The predicted one is that of the next word.
        last = branch.last if piece.is_blank else piece
        yield _Branch(prefix, (*branch.steps, step), branch.state.after(step), last)


def _ending(
    branch: _Branch, tree: KeywordTree, pieces: Sequence[Piece]
) -> tuple[Match, tuple[Step, ...]] | None:
    """A keyword must end a word. If the model would go on with it, the next token is forced too."""
    match = tree.match(branch.prefix, BONUS_PER_PIECE)
    if not match:
        return None
    if branch.state.is_done:
        return match, _charged(branch.steps, 0.0, pieces)
    for token, penalty in _candidates(branch):
        if not pieces[token].is_blank and is_boundary(branch.last, pieces[token]):
            prefix = replace(branch.prefix, penalty=branch.prefix.penalty + penalty)
            steps = _charged(branch.steps, penalty, pieces)
            if penalty:
                steps += (branch.state.step(token),)
            match = tree.match(prefix, BONUS_PER_PIECE)
            return (match, steps) if match else None
    return None


def _charged(steps: Sequence[Step], penalty: float, pieces: Sequence[Piece]) -> tuple[Step, ...]:
    """A keyword is as unsure as the blanks in it, and as the `penalty` for ending it there."""
    lost = penalty - sum(step.log_prob for step in steps if pieces[step.id].is_blank)
    first, *rest = steps
    return replace(first, log_prob=first.log_prob - lost), *rest


def _candidates(branch: _Branch) -> list[tuple[int, float]]:
    return top_classes(branch.state.logits, MAX_PENALTY - branch.prefix.penalty)
