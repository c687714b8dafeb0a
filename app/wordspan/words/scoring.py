"""Counting word errors."""

import re

from rapidfuzz.distance import Levenshtein

from wordspan.words.characters import is_unspaced


def word_errors(reference: str, hypothesis: str) -> tuple[int, int]:
    """The edits between two texts, and the reference's length.

    Case and punctuation don't count. Japanese and Chinese count by character.
    """
    expected = _units(reference)
    return Levenshtein.distance(expected, _units(hypothesis)), len(expected)


def _units(text: str) -> list[str]:
    spaced = "".join(f" {char} " if is_unspaced(char) else char for char in text.casefold())
    return re.findall(r"\w+", re.sub("['’]", "", spaced))
