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


def is_filler(word: str, language: str) -> bool:
    stem = strip_punctuation(word)
    is_acronym = len(stem) > 1 and stem.isupper()
    return not is_acronym and bool(re.fullmatch(FILLERS[language], stem.lower()))
