"""The pieces of a model's vocabulary, as far as spelling goes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from wordspan.text.characters import is_unspaced
from wordspan.text.spelling import fold, is_spoken
from wordspan.words.tokens import piece_bytes, piece_text

UNSPACED_LEAD_BYTES = range(0xE3, 0xEA)  # In UTF-8, those of kana and Han.


@dataclass(frozen=True)
class Piece:
    """A piece of a vocabulary, as far as spelling goes."""

    letters: bytes = b""
    """Empty for punctuation, a lone space and a control token."""
    spaced: bool = False
    """Whether it begins with a space."""
    opens: bool = False
    closes: bool = False
    """Whether a word may end just before it, and just after it."""
    is_capital: bool = False

    @classmethod
    def of_text(cls, text: str) -> "Piece":
        if not text:
            return cls()
        opens, closes = (not is_spoken(char) or is_unspaced(char) for char in (text[0], text[-1]))
        return cls(fold(text), text[0].isspace(), opens, closes, text.lstrip()[:1].isupper())

    @property
    def is_blank(self) -> bool:
        return not self.letters and not self.opens


EDGE = Piece(opens=True, closes=True)
"""What lies before a window's first piece, and after its last."""


def is_boundary(before: Piece, after: Piece) -> bool:
    return before.closes or after.opens


def spelled_words(pieces: Iterable[Piece]) -> list[Piece]:
    """Each word's first piece, with the letters of them all."""
    words: list[Piece] = []
    is_open = False
    for piece in pieces:
        is_open = is_open and not piece.spaced
        if piece.letters and is_open:
            words[-1] = replace(words[-1], letters=words[-1].letters + piece.letters)
        elif piece.letters:
            words.append(piece)
            is_open = True
    return words


def piece_table(vocabulary: Sequence[str], classes: int) -> Sequence[Piece]:
    """The piece of each class. A transducer's blank lies past the end of its vocabulary."""
    return _piece_table((*vocabulary[:classes], *[""] * (classes - len(vocabulary))))


@lru_cache(maxsize=8)
def _piece_table(vocabulary: tuple[str, ...]) -> Sequence[Piece]:
    return tuple(map(_piece, vocabulary))


def _piece(entry: str) -> Piece:
    if data := piece_bytes(entry):
        if data.isascii():
            return Piece.of_text(data.decode())
        is_spaced, letters = data.startswith(b" "), data.lstrip(b" ")
        return Piece(letters, is_spaced, opens=is_spaced or letters[0] in UNSPACED_LEAD_BYTES)
    return Piece.of_text(piece_text(entry))
