"""The word that the pipeline works with, and grouping rendered tokens into words."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from wordspan.text.characters import is_thai, is_trailing_punctuation, is_unspaced, join, opens
from wordspan.words.tokens import Token

MODEL_RATE = 16_000
NOT_LETTERS = re.compile(r"\W")


@dataclass(frozen=True, slots=True)
class TimedWord:
    """A word and the tokens that spell it. Later steps move its span; its tokens keep theirs."""

    text: str
    start: int
    end: int
    """Exclusive. Both count samples at `sample_rate`."""
    tokens: tuple[Token, ...]
    sample_rate: int = MODEL_RATE
    channel: int | None = None
    speaker: str | None = None
    speaker_confidence: float | None = None

    @property
    def scored(self) -> list[Token]:
        """Punctuation's frames often run through the pause after it, so they count for nothing."""
        return [token for token in self.tokens if token.kind != "punctuation"]

    @property
    def confidence(self) -> float:
        """The geometric mean of the probabilities: that it is written just so."""
        scored = self.scored
        return math.exp(min(sum(t.log_prob for t in scored) / sum(t.count for t in scored), 0.0))

    @property
    def spoken_confidence(self) -> float:
        """That this word was said, whatever its capital or mark. Callers get this one."""
        scored = self.scored
        nats = sum(token.log_prob + token.style_nats for token in scored)
        omission_nats = max(token.omission_nats for token in scored)
        return math.exp(min(nats / sum(token.count for token in scored), 0.0) - omission_nats)

    @property
    def letters(self) -> str:
        """What stays the same, whatever its case and punctuation."""
        return NOT_LETTERS.sub("", self.text.casefold())

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def is_speaker_label(self) -> bool:
        """Whether it only says who speaks, and was not itself spoken."""
        return self.tokens[0].kind == "speaker"

    @property
    def opens_segment(self) -> bool:
        return self.tokens[0].opens_segment

    def at_frames(self) -> "TimedWord":
        """With the span of its tokens, as it had before refinement."""
        scored = self.scored
        return replace(self, start=scored[0].start, end=scored[-1].end)

    def shifted(self, samples: int) -> "TimedWord":
        tokens = tuple(token.shifted(samples) for token in self.tokens)
        return replace(self, start=self.start + samples, end=self.end + samples, tokens=tokens)

    def extended(self, tokens: Sequence[Token]) -> "TimedWord":
        text = self.text + "".join(token.text.strip() for token in tokens)
        return replace(self, text=text, tokens=(*self.tokens, *tokens))


def running_text(words: Iterable[TimedWord]) -> str:
    """With the spaces that Thai has between its clauses."""
    clauses: list[list[str]] = []
    for word in words:
        if not clauses or (word.opens_segment and is_thai(word.text[0])):
            clauses.append([])
        clauses[-1].append(word.text)
    return " ".join(map(join, clauses))


def group(tokens: Iterable[Token]) -> tuple[list[Token], list[TimedWord]]:
    """The punctuation that comes before any word, and the words.

    That punctuation belongs to the last word of the window before, if there is one.
    """
    leading, words, is_open = list[Token](), list[TimedWord](), False
    for token in tokens:
        if token.text[:1].isspace():
            is_open = False
        if not (text := token.text.strip()):
            continue
        if is_trailing_punctuation(text):
            token = replace(token, kind="punctuation")
            if words:
                words[-1] = words[-1].extended([token])
            else:
                leading.append(token)
        elif is_open and not _splits(words[-1].text, text):
            words[-1] = replace(words[-1].extended([token]), end=token.end)
        else:
            words.append(TimedWord(text, token.start, token.end, (token,)))
            is_open = token.kind != "speaker"
    return leading, words


def ungroup(words: Iterable[TimedWord]) -> list[Token]:
    """Tokens from which `group` makes the same words."""
    return [
        token if index else replace(token, text=f" {token.text.lstrip()}")
        for word in words
        for index, token in enumerate(word.tokens)
    ]


def _splits(word: str, piece: str) -> bool:
    """Whether `piece` starts a word without a space: in Japanese and Chinese, every piece does."""
    if not is_unspaced(word[-1]) and not is_unspaced(piece[0]):
        return False
    return _has_letter(word) and (_has_letter(piece) or opens(piece[0]))


def _has_letter(text: str) -> bool:
    return any(char.isalnum() for char in text)
