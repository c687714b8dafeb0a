"""Putting back the space that a model leaves out after a mark: "eyes.it is"."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from wordspan.words.characters import is_unspaced
from wordspan.words.tokens import Token

ENDS_IN_MARK = re.compile(r"(\w*)([.,;:?!…]+)$")
LETTERS = re.compile(r"[^\W\d]*")
DOMAINS = {"com", "org", "net", "edu", "gov", "io"}
LOOKAHEAD = 4


def restore_spaces(
    tokens: Sequence[Token], has_pause: Callable[[int, int], bool]
) -> Iterator[Token]:
    """`has_pause` says whether the speaker stops between two samples."""
    word, said_until = "", 0
    for index, token in enumerate(tokens):
        ahead = "".join(later.text for later in tokens[index : index + LOOKAHEAD])
        if token.text and _starts_anew(word, ahead, partial(has_pause, said_until, token.start)):
            token = replace(token, text=f" {token.text}")
        word = (word + token.text).rpartition(" ")[2]
        if any(char.isalnum() for char in token.text):
            said_until = token.end
        yield token


def _starts_anew(word: str, ahead: str, after_pause: Callable[[], bool]) -> bool:
    ending, letters = ENDS_IN_MARK.search(word), LETTERS.findall(ahead)[0]
    if not ending or not letters or is_unspaced(letters[0]):
        return False
    before, mark = ending.groups()
    if mark not in (".", ":"):
        return True
    # A full stop may be inside "U.S.", "Ph.D." or "example.com", where nobody pauses.
    if (len(before) == 1 and before != "I") or word == "www." or letters in DOMAINS:
        return False
    looks_like_a_sentence = letters == "I" or (letters.istitle() and len(letters) > 1)
    return (before[-1:].islower() and looks_like_a_sentence) or after_pause()
