"""What a piece costs a decoder, for having letters that the speech's language lacks."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wordspan.arrays import Floats
from wordspan.text.alphabets import ALPHABETS, script_of
from wordspan.words.pieces import UNSPACED_LEAD_BYTES
from wordspan.words.tokens import piece_bytes, piece_text

# In nats. A name or a loan word may well have a foreign letter, so a clear one still gets through.
FOREIGN_LETTER_COST, FOREIGN_SCRIPT_COST = 4.0, 1e4


class Binding:
    """What each class of a vocabulary costs when the speech is in given languages."""

    def __init__(self, vocabulary: Sequence[str], classes: int) -> None:
        self._vocabulary, self._classes = vocabulary[:classes], classes
        self.costs = lru_cache(maxsize=64)(self._costs)

    def _costs(self, languages: frozenset[str]) -> Floats | None:
        """`None` where nothing is ruled out, as in Japanese, which borrows from every script."""
        if not languages or not languages <= ALPHABETS.keys():
            return None
        letters = {letter for language in languages for letter in ALPHABETS[language]}
        scripts = set(map(script_of, letters))
        texts = [_text(piece).lower() for piece in self._vocabulary]
        foreign = {
            char: FOREIGN_LETTER_COST if script in scripts else FOREIGN_SCRIPT_COST
            for char in set("".join(texts)) - letters
            if char.isalpha() and (script := script_of(char))
        }
        costs = [max((foreign.get(char, 0) for char in text), default=0) for text in texts]
        return np.pad(np.array(costs, np.float32), (0, self._classes - len(costs)))


def _text(piece: str) -> str:
    """The first byte of a kana or a Han character stands for any of them."""
    if data := piece_bytes(piece):
        code = data[0]
        return "字" if code in UNSPACED_LEAD_BYTES else chr(code) * (code < 0x80)
    return piece_text(piece)
