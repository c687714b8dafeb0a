"""Putting back the space that a model leaves out after a mark: "eyes.it is"."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from wordspan.words.characters import is_unspaced
from wordspan.words.tokens import Token

ENDS_IN_MARK = re.compile(r"(\w*)([.,;:?!…]+)$")
DOMAINS = {"com", "org", "net", "edu", "gov", "io"}


def restore_spaces(
    tokens: Iterable[Token], has_pause: Callable[[int, int], bool]
) -> Iterator[Token]:
    """`has_pause` says whether the audio falls silent between two samples."""
    word, said_until = "", 0
    for token in tokens:
        if _starts_anew(word, token.text, partial(has_pause, said_until, token.start)):
            token = replace(token, text=f" {token.text}")
        word = (word + token.text).rpartition(" ")[2]
        if any(char.isalnum() for char in token.text):
            said_until = token.end
        yield token


def _starts_anew(word: str, piece: str, after_pause: Callable[[], bool]) -> bool:
    ending = ENDS_IN_MARK.search(word)
    if not ending or not piece[:1].isalpha() or is_unspaced(piece[0]):
        return False
    before, mark = ending.groups()
    if mark not in (".", ":"):
        return True
    # A full stop may be inside "U.S." or "example.com", where nobody pauses.
    if (len(before) == 1 and before != "I") or word == "www." or piece in DOMAINS:
        return False
    return (before[-1:].islower() and piece[0].isupper()) or after_pause()
