"""The keywords' bonus for a greedy decoder that can't take a step back."""

from collections.abc import Sequence

from wordspan.arrays import Floats
from wordspan.keywords.tree import KeywordTree, Prefix, top_classes
from wordspan.words.pieces import EDGE, Piece, is_boundary

# A wrong token can't be undone, so the keyword must be well begun, and the choice a close one.
LEAST_LETTERS, MAX_PENALTY = 3, 2.0


class KeywordBonus:
    """Takes the place of `argmax` for one sequence of tokens."""

    def __init__(self, tree: KeywordTree, pieces: Sequence[Piece]) -> None:
        self._tree, self._pieces = tree, pieces
        self._last = EDGE
        self._prefixes: list[Prefix] = []

    def choose(self, logits: Floats) -> int:
        """The next token: the best, unless a close runner-up continues a keyword and it doesn't."""
        token, penalty = self._continuation(logits) or (int(logits.argmax()), 0.0)
        piece = self._pieces[token]
        if not piece.is_blank:
            fresh = [Prefix()] if is_boundary(self._last, piece) else []
            extended = (self._tree.extend(old, piece, penalty) for old in self._prefixes + fresh)
            self._prefixes = list(filter(None, extended))
            self._last = piece
        return token

    def _continuation(self, logits: Floats) -> tuple[int, float] | None:
        begun = [prefix for prefix in self._prefixes if len(prefix.letters) >= LEAST_LETTERS]
        if not begun or not self._pieces[int(logits.argmax())].letters:
            return None
        if any(self._tree.match(prefix) for prefix in begun):
            return None
        for token, penalty in top_classes(logits):
            piece = self._pieces[token]
            extended = filter(None, (self._tree.extend(old, piece, penalty) for old in begun))
            if piece.letters and any(prefix.penalty <= MAX_PENALTY for prefix in extended):
                return token, penalty
        return None
