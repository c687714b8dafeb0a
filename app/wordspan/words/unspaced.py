"""Chinese and Thai, whose pieces are often less than a word, as a token for each word."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from unicodedata import category

from wordspan.text.characters import is_thai, is_unspaced
from wordspan.text.phrases import CHINESE, phrase_ends
from wordspan.words.tokens import Token, merged


def as_words(tokens: Sequence[Token], language: str | None) -> list[Token]:
    if language not in (*CHINESE, "th"):
        return list(tokens)
    words: list[Token] = []
    for is_letters, run in groupby(tokens, _is_letters):
        own = list(run)
        is_spaced = bool(words) and words[-1].text[-1:].isspace()
        words += _regrouped(own, language, is_spaced) if is_letters else own
    return words


def _is_letters(token: Token) -> bool:
    text = token.text.strip()
    return bool(text) and all(is_unspaced(char) and category(char)[0] in "LM" for char in text)


def _regrouped(run: Sequence[Token], language: str, is_spaced: bool) -> Iterator[Token]:
    """Thai has no full stop. A space in it ends a clause, and so a segment."""
    letters = [letter for token in run for letter in _letters(token)]
    text = "".join(letter.text.strip() for letter in letters)
    spaces = {i for i, letter in enumerate(letters) if letter.text[0].isspace()}
    spaces |= {0} if is_spaced else set()
    edges = (i for i in phrase_ends(text, language) | spaces if text[i:] and text[i].isalpha())
    for start, end in pairwise(sorted({0, *edges, len(text)})):
        opens = letters[start].opens_segment or (start in spaces and is_thai(text[start]))
        yield replace(merged(letters[start:end]), text=text[start:end], opens_segment=opens)


def _letters(token: Token) -> Iterator[Token]:
    """Each is as sure as the token, and has its frames. The first has its space."""
    letters = token.text.strip()
    yield replace(token, text=" " * token.text[0].isspace() + letters[0])
    yield from (replace(token, text=char, opens_segment=False) for char in letters[1:])
