"""The keywords' bonus for a greedy decoder that can't take a step back."""

from collections.abc import Sequence

from wordspan.arrays import Floats
from wordspan.words.keywords.tree import KeywordTree, Trail, rivals
from wordspan.words.spelling import EDGE, Piece, is_boundary

# A wrong turn can't be undone, so the keyword must be well begun, and the choice a close one.
LEAST_LETTERS, MAX_REGRET = 3, 3.0


class KeywordBonus:
    """Takes the place of `argmax` for one sequence of tokens."""

    def __init__(self, tree: KeywordTree, pieces: Sequence[Piece]) -> None:
        self._tree, self._pieces = tree, pieces
        self._last = EDGE
        self._trails: list[Trail] = []

    def choose(self, logits: Floats) -> int:
        """The next token: the best, unless a near rival carries on a keyword and it doesn't."""
        choice, regret = self._carrying_on(logits) or (int(logits.argmax()), 0.0)
        piece = self._pieces[choice]
        if not piece.is_blank:
            trails = [*self._trails, Trail()] if is_boundary(self._last, piece) else self._trails
            self._trails = [t for old in trails if (t := self._tree.follow(old, piece, regret))]
            self._last = piece
        return choice

    def _carrying_on(self, logits: Floats) -> tuple[int, float] | None:
        begun = [trail for trail in self._trails if len(trail.letters) >= LEAST_LETTERS]
        if not begun or not self._pieces[int(logits.argmax())].letters:
            return None
        if any(self._tree.match(trail) for trail in begun):
            return None
        for choice, regret in rivals(logits):
            piece = self._pieces[choice]
            trails = (self._tree.follow(trail, piece, regret) for trail in begun)
            if piece.letters and any(trail and trail.regret <= MAX_REGRET for trail in trails):
                return choice, regret
        return None
