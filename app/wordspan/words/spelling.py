"""What a text and a model's pieces have in common: their letters, without case or accents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import category, normalize

from wordspan.words.characters import APOSTROPHES, SPOKEN_SIGNS, is_unspaced
from wordspan.words.tokens import BYTE_PIECE, piece_text

SIGNS = SPOKEN_SIGNS + "%+=°$€£¥"
GLOTTALS = "ʻʼ"  # Letters to Unicode, but models write them as apostrophes, or not at all.
ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode doesn't take apart, as they are written where they are lacking.
PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
UNSPACED_LEAD_BYTES = range(0xE3, 0xEA)  # In UTF-8, those of kana and Han.


def fold(text: str) -> bytes:
    """Only what is spoken. In UTF-8, because a model spells a rare character in bytes."""
    plain = ACCENTS.sub("", normalize("NFD", normalize("NFKC", text).casefold())).translate(PLAIN)
    return "".join(filter(is_spoken, normalize("NFC", plain))).encode()


def is_spoken(char: str) -> bool:
    return (category(char)[0] in "LMN" and char not in GLOTTALS) or char in SIGNS


def separates(char: str) -> bool:
    """A space, a hyphen or any punctuation that keeps letters apart."""
    return not is_spoken(char) and char not in APOSTROPHES + GLOTTALS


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

    @classmethod
    def of_text(cls, text: str) -> "Piece":
        if not text:
            return cls()
        opens, closes = (not is_spoken(char) or is_unspaced(char) for char in (text[0], text[-1]))
        return cls(fold(text), text[0].isspace(), opens, closes)

    @property
    def is_blank(self) -> bool:
        return not self.letters and not self.opens


EDGE = Piece(opens=True, closes=True)
"""What lies before a window's first piece, and after its last."""


def is_boundary(before: Piece, after: Piece) -> bool:
    return before.closes or after.opens


def piece_table(vocabulary: Sequence[str], classes: int) -> Sequence[Piece]:
    """The piece of each class. A transducer's blank lies past the end of its vocabulary."""
    return _piece_table((*vocabulary[:classes], *[""] * (classes - len(vocabulary))))


@lru_cache(maxsize=8)
def _piece_table(vocabulary: tuple[str, ...]) -> Sequence[Piece]:
    return tuple(map(_piece, vocabulary))


def _piece(entry: str) -> Piece:
    if match := BYTE_PIECE.fullmatch(entry):
        byte = bytes.fromhex(match[1])
        if byte.isascii():
            return Piece.of_text(byte.decode())
        return Piece(byte, opens=byte[0] in UNSPACED_LEAD_BYTES)
    return Piece.of_text(piece_text(entry))
