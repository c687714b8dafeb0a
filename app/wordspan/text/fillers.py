"""The sounds of hesitation, as models spell them."""

import re

from wordspan.text.characters import strip_punctuation

# By language, as "um" and "er" are words in German.
FILLERS = {
    "de": r"ä+h*m*|öh+m*|ehm|hm+|mm+h*",
    "en": r"u+h+m*|u+m+|erm?|eh|ah|hm+|mmm+",
    "es": r"eh+m*|em+|mmm+|hm+",
    "fr": r"h?eu+h+|heu|hum|hm+|mmm+",
    "it": r"eh+m*|uhm|mmm+|hm+",
    "nl": r"[eu]+h+m*|hm+|mmm+",
    "pt": r"hum|hã|ãh|ahn|hm+|mmm+",
}
UNITS = ("mm", "hm", "em", "Ah")  # In mid-phrase. A model sets a filler off with commas.
BEFORE_UNITS = re.compile(r".*\d|[cdk]?m,")  # A figure, or the unit before it in a list.
# Each pair says yes, or alas.
REPLIES = re.compile(r"uh (huh|oh)|(mm+|um) hm+|ah ha")


def is_filler(word: str, language: str, before: str = "", after: str = "") -> bool:
    """`before` and `after` are its neighbours."""
    stem = strip_punctuation(word)
    if not re.fullmatch(FILLERS[language], stem.lower()):
        return False
    is_acronym = len(stem) > 1 and stem.isupper()
    is_unit = stem in UNITS and before[-1:].isalnum()
    is_unit |= stem in (*UNITS, "ah") and bool(BEFORE_UNITS.fullmatch(before))
    is_reply = any(map(_is_reply, (before, word), (word, after)))
    return not (is_acronym or is_unit or is_reply)


def _is_reply(first: str, second: str) -> bool:
    return bool(REPLIES.fullmatch(f"{first} {strip_punctuation(second)}".lower()))
