"""Looking ahead for a keyword, wherever the transducer is about to start a word.

A bonus paid piece by piece would lure greedy decoding into keywords that it can't finish. The step
graph is stateless, so each keyword is tried to its end instead, and one that fails leaves no trace.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush

from wordspan.families.parakeet.hypothesis import Hypothesis
from wordspan.words.keywords.tree import KeywordTree, Match, Trail, rivals
from wordspan.words.spelling import EDGE, Piece, is_boundary

# Less than in CTC: a transducer is less sure of itself, and is easily led once a word has begun.
BONUS_PER_PIECE, MAX_REGRET = 1.5, 5.5
MAX_TRIES = 48  # For each word, however many keywords there are.


@dataclass(frozen=True)
class _Branch:
    trail: Trail
    tokens: tuple[int, ...]
    at: Hypothesis
    last: Piece

    def __lt__(self, other: "_Branch") -> bool:
        return self.trail.regret < other.trail.regret


def next_tokens(at: Hypothesis, tree: KeywordTree, pieces: Sequence[Piece]) -> tuple[int, ...]:
    """Those of the keyword that wins from here, or else just the best token."""
    last, best = EDGE if pieces[at.last].is_blank else pieces[at.last], pieces[at.best]
    if not best.letters or not is_boundary(last, best):
        return (at.best,)
    finished = _finished(_Branch(Trail(), (), at, last), tree, pieces)
    winner = min(finished, key=lambda found: found[0], default=None)
    return winner[1] if winner else (at.best,)


def _finished(
    root: _Branch, tree: KeywordTree, pieces: Sequence[Piece]
) -> Iterator[tuple[Match, tuple[int, ...]]]:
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
    for token, regret in _rivals(branch):
        piece = pieces[token]
        may_follow = branch.tokens or is_boundary(branch.last, piece)
        if may_follow and (trail := tree.follow(branch.trail, piece, regret)):
            last = branch.last if piece.is_blank else piece
            yield _Branch(trail, (*branch.tokens, token), branch.at.after(token), last)


def _ending(
    branch: _Branch, tree: KeywordTree, pieces: Sequence[Piece]
) -> tuple[Match, tuple[int, ...]] | None:
    """A keyword must end a word. If the model would go on with it, the next token is forced too."""
    if not (match := tree.match(branch.trail, BONUS_PER_PIECE)):
        return None
    if branch.at.is_done:
        return match, branch.tokens
    for token, regret in _rivals(branch):
        if not pieces[token].is_blank and is_boundary(branch.last, pieces[token]):
            trail = replace(branch.trail, regret=branch.trail.regret + regret)
            tokens = (*branch.tokens, token) if regret else branch.tokens
            return (match, tokens) if (match := tree.match(trail, BONUS_PER_PIECE)) else None
    return None


def _rivals(branch: _Branch) -> list[tuple[int, float]]:
    return [] if branch.at.is_done else rivals(branch.at.logits, MAX_REGRET - branch.trail.regret)
