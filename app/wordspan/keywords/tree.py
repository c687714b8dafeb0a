"""The keywords as a prefix tree, and how far a decoder may leave its greedy path for one.

A path's penalty is the log probability that it gives up by taking other tokens than the best.
A keyword earns its bonus only once it is spelled to its end, and wins if that covers the penalty.
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, product
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from rapidfuzz.distance.Levenshtein import distance

from wordspan.arrays import Floats
from wordspan.keywords.homophones import Homophones
from wordspan.keywords.jargon import Jargon
from wordspan.text.characters import is_unspaced
from wordspan.text.pronunciations import pronunciations
from wordspan.text.readings import readings
from wordspan.text.spelling import fold, separates
from wordspan.words.pieces import Piece, spelled_words

# In nats. A short keyword is a near miss of many words, so it earns little.
BONUS_PER_LETTER, FREE_LETTERS, MAX_BONUS = 2.0, 2.5, 15.0
MAX_PENALTY = 10.0
# For each space that only one side has. "Wordspan" can afford "word span"; "Avery" not "a very".
SPACE_COST = 5.5
MAX_CLASSES = 96
MAX_ACRONYM_LETTERS, MAX_NUMERALS, MAX_WAYS = 6, 2, 12
NUMERAL = re.compile(r"\d{1,6}")
CACHED_SPELLINGS = 100_000  # In all lists together.
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z0-9])")


@dataclass(frozen=True, slots=True)
class Keyword:
    """One pronunciation of what the user typed."""

    words: tuple[str, ...]
    """As typed."""
    ends: tuple[int, ...]
    """For each word, how many letters have been spoken by its end."""
    spaces: tuple[int, ...]
    """After how many letters there is a space."""
    bonus: float


@dataclass(frozen=True)
class Prefix:
    """A path into the tree, whose pieces spell the start of a keyword."""

    letters: bytes = b""
    spaces: frozenset[int] = frozenset()
    pieces: int = 0
    penalty: float = 0.0


@dataclass(frozen=True)
class Match:
    keyword: Keyword
    penalty: float
    cost: float
    """The penalty, and that of the spaces in which the two differ."""

    def __lt__(self, other: "Match") -> bool:
        """Of two that compete, a phrase goes before its parts, and else the likelier first."""
        return (-len(self.keyword.words), self.cost) < (-len(other.keyword.words), other.cost)


class KeywordTree:
    def __init__(self, keywords: Sequence[str], language: str) -> None:
        self.spellers: tuple[Homophones | Jargon, ...] = ()
        """For keywords that no search reaches. Both need the English dictionary."""
        if language == "en":
            self.spellers = Homophones(keywords), Jargon(keywords)
        self._keywords: defaultdict[bytes, list[Keyword]] = defaultdict(list)
        for typed in keywords:
            for letters, keyword in _ways_to_say(typed, language):
                self._keywords[letters].append(keyword)
        # Sorted, the spellings are the tree: those under one prefix lie side by side.
        self._spellings = sorted(self._keywords)
        self.size = sum(map(len, self._keywords.values()))

    def extend(self, prefix: Prefix, piece: Piece, penalty: float = 0.0) -> Prefix | None:
        """The prefix after one more piece, if a keyword can still come of it."""
        letters, penalty = prefix.letters + piece.letters, prefix.penalty + penalty
        if penalty > MAX_PENALTY or not letters or not self._has_prefix(letters):
            return None
        spaces = prefix.spaces
        if piece.spaced and prefix.letters:
            spaces |= {len(prefix.letters)}
        return Prefix(letters, spaces, prefix.pieces + bool(piece.letters), penalty)

    def match(self, prefix: Prefix, per_piece: float = math.inf, decoded: str = "") -> Match | None:
        """The keyword that a prefix spells, if its bonus covers the cost.

        A model knows a word of few pieces, and seldom misses it. So the bonus is at most
        `per_piece` for each. Of two keywords with the same letters, the one that is written more
        like `decoded` wins.
        """
        if prefix.penalty > per_piece * prefix.pieces:
            return None
        affordable = []
        for keyword in self._keywords.get(prefix.letters, ()):
            other_spaces = prefix.spaces.symmetric_difference(keyword.spaces)
            cost = prefix.penalty + SPACE_COST * len(other_spaces)
            if cost <= keyword.bonus:
                affordable.append(Match(keyword, prefix.penalty, cost))
        return min(
            affordable,
            key=lambda m: (m.cost, distance(" ".join(m.keyword.words), decoded.strip())),
            default=None,
        )

    def is_spelled(self, prefix: Prefix) -> bool:
        return prefix.letters in self._keywords

    def _has_prefix(self, letters: bytes) -> bool:
        index = bisect_left(self._spellings, letters)
        return index < len(self._spellings) and self._spellings[index].startswith(letters)


@cached(LRUCache(CACHED_SPELLINGS, lambda tree: 1 + (tree.size if tree else 0)), lock=Lock())
def keyword_tree(keywords: tuple[str, ...], language: str | None) -> KeywordTree | None:
    """Cached, because every window asks, and a server's clients each have their own list."""
    return KeywordTree(keywords, language or "en") if keywords else None


def may_displace(match: Match, decoded: Iterable[Piece], close_penalty: float) -> bool:
    """Whether a keyword may take the place of what the model `decoded` by itself.

    A name in the dictionary has been recognised, and stays. Any other word in it gives way only
    to a close runner-up. An unknown one is spelled by its sound, and the model is then far surer
    of its letters than the audio warrants.
    """
    if not match.penalty:
        return True
    typed = set(map(fold, match.keyword.words))
    displaced = [word for word in spelled_words(decoded) if word.letters not in typed]
    if not all(pronunciations(word.letters.decode(errors="replace")) for word in displaced):
        return True
    return match.penalty <= close_penalty and not any(word.is_capital for word in displaced)


def top_classes(scores: Floats, within: float = MAX_PENALTY) -> list[tuple[int, float]]:
    """The classes that a bonus could lift to the top, each with its penalty, the best first."""
    best = scores.max()
    near = np.flatnonzero(scores >= best - within)
    near = near[np.argsort(-scores[near], kind="stable")[:MAX_CLASSES]]
    return list(zip(near.tolist(), (best - scores[near]).tolist(), strict=True))


def _ways_to_say(typed: str, language: str) -> Iterator[tuple[bytes, Keyword]]:
    words = _words(typed)
    # The ways to say a string of numerals multiply, so one is taken only as it is typed.
    is_plain = len(NUMERAL.findall(typed)) > MAX_NUMERALS
    ways = [_spellings([word] if is_plain else _readings(word, language)) for word in words]
    for spoken in islice(product(*ways), MAX_WAYS):
        runs = [run for word in spoken for run in word]
        letters, ends = b"".join(runs), accumulate(len(b"".join(word)) for word in spoken)
        spaces = accumulate(map(len, runs[:-1]))
        yield letters, Keyword(words, tuple(ends), tuple(spaces), _bonus(letters.decode()))


def _spellings(ways: Iterable[str]) -> list[tuple[bytes, ...]]:
    """For each way, the letters between its spaces."""
    spellings = (tuple(filter(None, map(fold, way.split()))) for way in ways)
    return list(dict.fromkeys(filter(None, spellings)))


def _words(typed: str) -> tuple[str, ...]:
    """Punctuation that stands alone stays with a neighbour, having no sound to be timed by."""
    words: list[str] = []
    for word in typed.split():
        if words and not (fold(word) and fold(words[-1])):
            words[-1] += f" {word}"
        else:
            words.append(word)
    return tuple(words)


def _readings(word: str, language: str) -> list[str]:
    """A model may write "WordSpan" and "word-span" as two words, and "AWS" as three."""
    ways = [word, *(_apart(reading) for reading in readings(word, language))]
    if word.isupper() and len(word) <= MAX_ACRONYM_LETTERS:
        ways.append(" ".join(word))
    return ways


def _apart(word: str) -> str:
    spaced = "".join(" " if separates(char) else char for char in CAMEL_HUMP.sub(" ", word))
    return " ".join(spaced.split())


def _bonus(letters: str) -> float:
    # A character of Japanese or Chinese is a syllable at least.
    count = len(letters) + (0 if letters.isascii() else sum(map(is_unspaced, letters)))
    return min(BONUS_PER_LETTER * max(count - FREE_LETTERS, 0), MAX_BONUS)
