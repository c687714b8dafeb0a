"""Grouping rendered tokens into words."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from wordspan.words.characters import is_trailing_punctuation, is_unspaced, opens
from wordspan.words.tokens import Token, is_speaker_mark


@dataclass(frozen=True)
class Heard:
    """A word on the model's clock."""

    text: str
    start: int
    end: int
    log_prob: float
    count: int
    pieces: tuple[str, ...]
    """Those that were said: none is trailing punctuation."""

    @property
    def confidence(self) -> float:
        """The geometric mean of the probabilities."""
        return math.exp(min(self.log_prob / self.count, 0.0))

    def shifted(self, samples: int) -> "Heard":
        return replace(self, start=self.start + samples, end=self.end + samples)

    def with_mark(self, mark: str) -> "Heard":
        # A mark's frames often run through the pause after it, so they count for nothing.
        return replace(self, text=self.text + mark)


def group(tokens: Iterable[Token]) -> tuple[str, list[Heard]]:
    """The punctuation that comes before any word, and the words.

    The caller gives that punctuation to the last word of the window before, if there is one.
    """
    leftover, is_open = "", False
    words: list[Heard] = []
    for token in tokens:
        if token.text[:1].isspace():
            is_open = False
        text = token.text.strip()
        if not text:
            continue
        if is_trailing_punctuation(text):
            if words:
                words[-1] = words[-1].with_mark(text)
            else:
                leftover += text
        elif is_open and not _splits(words[-1].text, text):
            words[-1] = _extended(words[-1], text, token)
        else:
            words.append(Heard(text, token.start, token.end, token.log_prob, token.count, (text,)))
            is_open = not is_speaker_mark(text)
    return leftover, words


def _extended(word: Heard, text: str, token: Token) -> Heard:
    log_prob, count = word.log_prob + token.log_prob, word.count + token.count
    return Heard(word.text + text, word.start, token.end, log_prob, count, (*word.pieces, text))


def _splits(word: str, piece: str) -> bool:
    """Whether `piece` starts a word without a space: in Japanese and Chinese, every piece does."""
    if not is_unspaced(word[-1]) and not is_unspaced(piece[0]):
        return False
    return _has_letter(word) and (_has_letter(piece) or opens(piece[0]))


def _has_letter(text: str) -> bool:
    return any(char.isalnum() for char in text)
