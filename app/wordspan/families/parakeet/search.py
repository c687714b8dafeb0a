"""Looking ahead for a keyword, wherever the transducer is about to start a word.

A bonus paid piece by piece would lure greedy decoding into keywords that it can't finish. The step
graph is stateless, so each keyword is tried to its end instead, and one that fails leaves no trace.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush

from wordspan.families.parakeet.hypothesis import Hypothesis, Step
from wordspan.words.keywords.tree import KeywordTree, Match, Trail, rivals
from wordspan.words.spelling import EDGE, Piece, is_boundary

# Less than in CTC: a transducer is less sure of itself, and is easily led once a word has begun.
BONUS_PER_PIECE, MAX_REGRET = 1.5, 5.5
MAX_TRIES = 48  # For each word, however many keywords there are.


@dataclass(frozen=True)
class _Branch:
    trail: Trail
    steps: tuple[Step, ...]
    at: Hypothesis
    last: Piece

    def __lt__(self, other: "_Branch") -> bool:
        return self.trail.regret < other.trail.regret


def keyword_steps(at: Hypothesis, tree: KeywordTree, pieces: Sequence[Piece]) -> tuple[Step, ...]:
    """Those that spell the keyword which wins from here. Mostly there are none."""
    last, best = EDGE if pieces[at.last].is_blank else pieces[at.last], pieces[at.best]
    if not best.letters or not is_boundary(last, best):
        return ()
    finished = _finished(_Branch(Trail(), (), at, last), tree, pieces)
    winner = min(finished, key=lambda found: found[0], default=None)
    return winner[1] if winner else ()


def _finished(
    root: _Branch, tree: KeywordTree, pieces: Sequence[Piece]
) -> Iterator[tuple[Match, tuple[Step, ...]]]:
    """The ways to spell a whole keyword. The branch with the least regret is tried first."""
    branches = [root]
    for _ in range(MAX_TRIES):
        if not branches:
            return
        branch = heappop(branches)
        if ending := _ending(branch, tree, pieces):
            yield ending
        for grown in _grow(branch, tree, pieces):
            heappush(branches, grown)


def _grow(branch: _Branch, tree: KeywordTree, pieces: Sequence[Piece]) -> Iterator[_Branch]:
    if branch.at.is_done:
        return
    best = pieces[branch.at.best]
    has_moved_on = best.opens and not (best.letters and tree.follow(branch.trail, best))
    for token, regret in _rivals(branch):
        piece = pieces[token]
        may_follow = branch.steps or is_boundary(branch.last, piece)
        if may_follow and (trail := tree.follow(branch.trail, piece, regret)):
            step, last = branch.at.step(token), branch.last if piece.is_blank else piece
            if piece.letters and not piece.opens and has_moved_on:
                step = replace(step, duration=0)  # The predicted one is that of the next word.
            yield _Branch(trail, (*branch.steps, step), branch.at.after(step), last)


def _ending(
    branch: _Branch, tree: KeywordTree, pieces: Sequence[Piece]
) -> tuple[Match, tuple[Step, ...]] | None:
    """A keyword must end a word. If the model would go on with it, the next token is forced too."""
    if not (match := tree.match(branch.trail, BONUS_PER_PIECE)):
        return None
    if branch.at.is_done:
        return match, branch.steps
    for token, regret in _rivals(branch):
        if not pieces[token].is_blank and is_boundary(branch.last, pieces[token]):
            trail = replace(branch.trail, regret=branch.trail.regret + regret)
            steps = (*branch.steps, branch.at.step(token)) if regret else branch.steps
            return (match, steps) if (match := tree.match(trail, BONUS_PER_PIECE)) else None
    return None


def _rivals(branch: _Branch) -> list[tuple[int, float]]:
    return rivals(branch.at.logits, MAX_REGRET - branch.trail.regret)
