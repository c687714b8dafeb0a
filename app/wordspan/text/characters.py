"""What kind of character is what, by Unicode's own properties."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import bidirectional, category, east_asian_width, name

from wordspan.errors import OptionError

SURROGATE, CONTROLS = re.compile("[\ud800-\udfff]"), re.compile("[\0-\x1f\x7f-\x9f]")

APOSTROPHES = "'’＇"
SPOKEN_SIGNS = "&@#§"  # Punctuation to Unicode, but each stands for a spoken word.
NEVER_STRIPPED = SPOKEN_SIGNS + "%‰[]"  # Per cent is spoken; brackets hold a speaker's label.
UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI")


def opens(char: str) -> bool:
    """A bracket, quotation mark or currency sign that belongs with what follows it."""
    return category(char) in ("Ps", "Pi", "Sc") or char in "¿¡"


def is_trailing_punctuation(text: str) -> bool:
    return all(_trails(char) for char in text)


def _trails(char: str) -> bool:
    # Which way a quotation mark faces depends on the language: »so« and ”så” both open.
    can_open = opens(char) or category(char) == "Pf" or char in '"＂'
    return category(char)[0] == "P" and not can_open and char not in APOSTROPHES + SPOKEN_SIGNS


def leans_forward(word: str) -> bool:
    """Marks that stand alone and belong with the next word, as « does in French."""
    return all(map(opens, word))


def leans_back(word: str) -> bool:
    """Other marks that stand alone, or an emoji."""
    return not any(map(str.isalnum, word)) and not leans_forward(word) and word not in SPOKEN_SIGNS


def strip_punctuation(word: str) -> str:
    """From its ends only, so "don't" and "3.5" stay. So does a word that is all punctuation."""
    kept = [i for i, char in enumerate(word) if category(char)[0] != "P" or char in NEVER_STRIPPED]
    if not kept:
        return word
    is_sign = kept[0] > 0 and word[kept[0] - 1] in "-." and word[kept[0]].isdigit()
    return word[kept[0] - is_sign : kept[-1] + 1]


def is_unspaced(char: str) -> bool:
    """Written without spaces between words, as Japanese, Chinese and Thai are."""
    is_wide_punctuation = category(char)[0] == "P" and east_asian_width(char) in "WF"
    return is_wide_punctuation or name(char, "").startswith(UNSPACED_SCRIPTS)


def is_thai(char: str) -> bool:
    return "\u0e01" <= char <= "\u0e5b"


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are."""
    classes = Counter(map(bidirectional, text))
    return classes["R"] + classes["AL"] > classes["L"]


def visible(text: str) -> str:
    """A control character could end a player's line, or command a terminal."""
    return CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


def check_encodable(text: str, option: str) -> str:
    """JSON can spell half a character, and so can a command line in the wrong encoding."""
    if found := SURROGATE.search(text):
        message = f"{option} holds {found[0]!r}, which is no character. Send it as UTF-8."
        raise OptionError(message, option)
    return text


def join(words: Iterable[str]) -> str:
    """Running text: a space between words, except beside a script that has none."""
    parts: list[str] = []
    for word in words:
        if parts and not is_unspaced(parts[-1][-1]) and not is_unspaced(word[0]):
            parts.append(" ")
        parts.append(word)
    return "".join(parts)
