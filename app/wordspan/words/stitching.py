"""One channel's words, put together window by window. Where windows overlap, each comes once."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from wordspan.audio.windows import Window
from wordspan.words.punctuation import Seam, SentenceRules, apply_token_rules
from wordspan.words.refine import Energy, Scorers, refine
from wordspan.words.tokens import Token
from wordspan.words.word import MODEL_RATE, TimedWord, group


class Stitcher:
    """Takes windows in order, and keeps their words but none of their audio."""

    def __init__(
        self,
        frame_samples: int,
        scorers: Scorers | None,
        rules: SentenceRules | None = None,
        before: str | None = None,
    ) -> None:
        """Without `scorers`, words keep the spans of their frames, and without `rules` their text.

        `before` is the word that these follow, if there is one.
        """
        self._frame_samples, self._scorers, self._rules = frame_samples, scorers, rules
        self._words: list[TimedWord] = []
        self._before = before
        self._next_word: str | None = None
        self._end = self._overlap = 0

    @property
    def words(self) -> Sequence[TimedWord]:
        return self._words

    @property
    def stable_count(self) -> int:
        """How many of the words no later window can replace, or give a mark."""
        count, next_start = len(self._words), self._end - self._overlap
        return max((_count_before(self._words, next_start) if self._overlap else count) - 1, 0)

    def add(self, window: Window, tokens: Sequence[Token], next_word: str | None = None) -> None:
        """`next_word` is the first of the window's lookahead."""
        leading, words = self._read(window, tokens)
        keep, drop = len(self._words), 0
        if window.start < self._end:
            first = _count_before(self._words, window.start)
            left = [word.at_frames() for word in self._words[first:]]
            right = [word.at_frames() for word in words]
            keep, drop = _change_over(left, right, (window.start, self._end), self._frame_samples)
            keep += first
        elif self._words and leading:
            self._words[-1] = self._words[-1].extended(leading)
        if window.start == self._end and self._words and words and self._rules:
            joined = self._rules.join(Seam(self._words, words, window.start, self._next_word))
            self._words[-1:], words[0] = joined[:-1], joined[-1]
            keep = len(self._words)
        self._words[keep:] = words[drop:]
        if self._rules:
            first = max(keep - 1, 0)
            before = self._words[first - 1].text if first else self._before
            self._words[first:] = self._rules.apply(self._words[first:], before)
        self._end, self._overlap = max(self._end, window.end), window.overlap
        self._next_word = next_word

    def take(self, count: int) -> list[TimedWord]:
        """Remove the first words, and return them."""
        taken, self._words = self._words[:count], self._words[count:]
        self._before = taken[-1].text if taken else self._before
        return taken

    def fork(self) -> Self:
        """A copy, on which to try a window."""
        fork = copy(self)
        fork._words = list(self._words)
        return fork

    def _read(self, window: Window, tokens: Sequence[Token]) -> tuple[list[Token], list[TimedWord]]:
        """The punctuation before the window's first word, and its words, from the audio's start."""
        energy, start = Energy.of(window.samples, MODEL_RATE), window.start
        leading, words = group(apply_token_rules(tokens, energy.has_pause))
        if self._scorers:
            words = refine(words, energy, self._scorers)
        words = [replace(word.shifted(start), channel=window.channel) for word in words]
        return [token.shifted(start) for token in leading], words


def _count_before(words: Sequence[TimedWord], sample: int) -> int:
    """Up to the last word whose frames end by `sample`."""
    return next((i for i in range(len(words), 0, -1) if words[i - 1].at_frames().end <= sample), 0)


def _change_over(
    left: Sequence[TimedWord], right: Sequence[TimedWord], overlap: tuple[int, int], frame: int
) -> tuple[int, int]:
    """How many of `left`, which reach into the overlap, to keep, and how many of `right` to drop.

    Each window is least sure near its own edge. So the change is made at a word that both have at
    the same moment, give or take a frame, as near the middle of the overlap as there is one.
    """
    middle = sum(overlap) / 2
    if not left or not right:
        return len(left), 0
    shared = [
        (max(_gap(ours, theirs), 0), abs(ours.middle - middle), i, j)
        for j, theirs in enumerate(right)
        for i, ours in enumerate(left)
        if _gap(ours, theirs) <= frame and ours.letters == theirs.letters
    ]
    if shared:
        *_, i, j = min(shared)
        return i + 1, j + 1
    # With no word in common, a window overrules the other only as far as it has words itself.
    change = max(min(middle, left[-1].end), right[0].start)
    keep = sum(word.middle <= change for word in left)
    covered = max(left[keep - 1].end, change) if keep else change
    return keep, sum(word.middle <= covered for word in right)


def _gap(a: TimedWord, b: TimedWord) -> int:
    """Zero or less when they overlap."""
    return max(a.start, b.start) - min(a.end, b.end) + 1
