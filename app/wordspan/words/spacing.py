"""Putting back the space that a model leaves out after punctuation, as in "eyes.it is"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from wordspan.text.characters import is_unspaced
from wordspan.words.tokens import Token

ENDS_IN_PUNCTUATION = re.compile(r"(\w*)([.,;:?!…]+)$")
LETTERS = re.compile(r"[^\W\d]*")
DOMAINS = {"com", "org", "net", "edu", "gov", "io"}
TOKENS_AHEAD = 4

HasPause = Callable[[int, int], bool]
"""Whether the speaker stops between two samples."""


def restore_spaces(tokens: Sequence[Token], has_pause: HasPause) -> list[Token]:
    spaced: list[Token] = []
    word, spoken_until = "", 0
    for index, token in enumerate(tokens):
        ahead = "".join(later.text for later in tokens[index : index + TOKENS_AHEAD])
        if token.text and _starts_word(word, ahead, partial(has_pause, spoken_until, token.start)):
            token = replace(token, text=f" {token.text}")
        word = (word + token.text).rpartition(" ")[2]
        if any(char.isalnum() for char in token.text):
            spoken_until = token.end
        spaced.append(token)
    return spaced


def _starts_word(word: str, ahead: str, after_pause: Callable[[], bool]) -> bool:
    ending, letters = ENDS_IN_PUNCTUATION.search(word), LETTERS.findall(ahead)[0]
    if not ending or not letters or is_unspaced(letters[0]):
        return False
    before, punctuation = ending.groups()
    if punctuation not in (".", ":"):
        return True
    # A full stop may be inside "U.S.", "Ph.D." or "example.com", where nobody pauses.
    if (len(before) == 1 and before != "I") or word == "www." or letters in DOMAINS:
        return False
    starts_sentence = letters == "I" or (letters.istitle() and len(letters) > 1)
    return (before[-1:].islower() and starts_sentence) or after_pause()
