"""What a text and a model's pieces have in common: their letters, without case or accents."""

import re
from unicodedata import category, normalize

from wordspan.text.characters import APOSTROPHES, SPOKEN_SIGNS

SIGNS = SPOKEN_SIGNS + "%+=°$€£¥"
GLOTTALS = "ʻʼ"  # Letters to Unicode, but models write them as apostrophes, or not at all.
ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode doesn't take apart, as they are written where they are lacking.
PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})


def fold(text: str) -> bytes:
    """Only what is spoken. In UTF-8, because a model spells a rare character in bytes."""
    plain = ACCENTS.sub("", normalize("NFD", normalize("NFKC", text).casefold())).translate(PLAIN)
    return "".join(filter(is_spoken, normalize("NFC", plain))).encode()


def is_spoken(char: str) -> bool:
    return (category(char)[0] in "LMN" and char not in GLOTTALS) or char in SIGNS


def separates(char: str) -> bool:
    """A space, a hyphen or any punctuation that keeps letters apart."""
    return not is_spoken(char) and char not in APOSTROPHES + GLOTTALS
