"""Writing each keyword that was recognised as the user typed it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from wordspan.keywords.tree import Keyword, KeywordTree, Prefix
from wordspan.text.characters import APOSTROPHES
from wordspan.text.sentences import sentence_ends
from wordspan.text.spelling import fold
from wordspan.words.pieces import EDGE, Piece, is_boundary
from wordspan.words.tokens import Token, merged
from wordspan.words.word import group

CONTRACTION = re.compile(rf"[{APOSTROPHES}]t\b")  # "Don" is in "Don's", but not in "don't".


def respell(tokens: Sequence[Token], tree: KeywordTree) -> list[Token]:
    """Rendered tokens, with those that spell a keyword rewritten. The longest keyword wins."""
    pieces = [Piece.of_text(token.text) for token in tokens]
    rewritten: list[Token] = []
    start = 0
    while start < len(tokens):
        matches = list(_matches(tokens, pieces, start, tree))
        if not matches:
            rewritten.append(tokens[start])
            start += 1
            continue
        end, keyword = matches[-1]
        rewritten += _rewritten(tokens[start:end], keyword, rewritten[-1:], tokens[end : end + 1])
        start = end
    for speller in tree.spellers:
        rewritten = speller.respell(rewritten)
    return rewritten


def _matches(
    tokens: Sequence[Token], pieces: Sequence[Piece], start: int, tree: KeywordTree
) -> Iterator[tuple[int, Keyword]]:
    """The keywords that begin at `start`, the shortest first, each with the token after it."""
    if not is_boundary(pieces[start - 1] if start else EDGE, pieces[start]):
        return
    prefix, end = tree.extend(Prefix(), pieces[start]), start + 1
    while prefix:
        following = pieces[end] if end < len(pieces) else EDGE
        is_whole = pieces[end - 1].letters and is_boundary(pieces[end - 1], following)
        if (
            is_whole
            and (match := tree.match(prefix, decoded=_text(tokens[start:end])))
            and _is_apart(tokens, start, end, match.keyword)
        ):
            yield end, match.keyword
        prefix, end = tree.extend(prefix, following) if end < len(pieces) else None, end + 1


def _is_apart(tokens: Sequence[Token], start: int, end: int, keyword: Keyword) -> bool:
    """Whether the tokens neither run over a sentence's end nor are the start of a contraction."""
    decoded = [word.text for word in group(tokens[start:end])[1]]
    if _crosses_sentences(decoded) and not _crosses_sentences(keyword.words):
        return False
    return not CONTRACTION.match(_text(tokens[end : end + 3]))


def _crosses_sentences(words: Sequence[str]) -> bool:
    return any(sentence_ends(words)[:-1])


def _rewritten(
    tokens: Sequence[Token], keyword: Keyword, before: Sequence[Token], after: Sequence[Token]
) -> list[Token]:
    """A token for each typed word, with the times and the probabilities of the pieces in it."""
    decoded = _text(tokens)
    spoken = [index for index, char in enumerate(decoded) if fold(char)]
    opening, closing = decoded[: spoken[0]], decoded[spoken[-1] + 1 :]
    words = list(keyword.words)
    # The "." of "Acme Inc." and the "¿" of "¿Qué?" may be the model's too. Once is enough.
    words[0] = opening + _without_shared_end(words[0][::-1], (_text(before) + opening)[::-1])[::-1]
    words[-1] = _without_shared_end(words[-1], closing + _text(after)) + closing
    if " ".join(words) == decoded and all(map(str.isalnum, keyword.words)):
        return list(tokens)
    spans = pairwise((0, *keyword.ends))
    return [
        replace(_covering(tokens, *span), text=f" {word}" if span[0] else word)
        for word, span in zip(words, spans, strict=True)
    ]


def _without_shared_end(word: str, following: str) -> str:
    """`word` without the punctuation at its end with which `following` begins."""
    shared = (n for n in range(len(word), 0, -1) if following.startswith(word[-n:]))
    return word[: -next((n for n in shared if not fold(word[-n:])), -len(word))]


def _covering(tokens: Sequence[Token], first: int, last: int) -> Token:
    """One token for the letters from `first` to `last`. A piece that reaches past them is cut."""
    parts, end = [], 0
    for token in tokens:
        start, end = end, end + len(fold(token.text))
        if max(start, first) < min(end, last):
            per_letter = (token.end - token.start) / (end - start)
            shares = max(first - start, 0), min(last, end) - start
            begins, ends = (token.start + round(share * per_letter) for share in shares)
            parts.append(replace(token, start=begins, end=max(ends, begins + 1)))
    return merged(parts)


def _text(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens)
