"""Where a subtitle may break, and how much each place would jar.

Costs have no unit. One is about what it costs to break after a comma, and not after a full stop.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from unicodedata import category

from wordspan.formats.document import to_ms
from wordspan.text.characters import is_unspaced, leans_back, leans_forward, visible
from wordspan.text.function_words import CONJUNCTIONS, LEADING_WORDS
from wordspan.text.phrases import phrase_ends
from wordspan.words import segments
from wordspan.words.records import Word

CLAUSE, BEFORE_CONJUNCTION, BEFORE_PHRASE, PLAIN, AFTER_CONJUNCTION = 1.0, 3.0, 4.0, 6.0, 9.0
AFTER_ABBREVIATION, INSIDE_PHRASE = 20.0, 100.0
PAUSE_GAIN, MAX_PAUSE_GAIN = 6.0, 0.8  # For each second, and as a share of the cost.
CLAUSE_END = re.compile(r"[,;:—–、，；：)]\W*$")
MAX_TOKEN_CHARS = 200


@dataclass(frozen=True, slots=True)
class Unit:
    """What is never broken: a word, with any marks that stand alone beside it."""

    words: Sequence[Word]
    text: str
    space: str
    """Before it, in running text."""
    start_ms: int
    end_ms: int
    cost: float
    """Of a break after it."""
    ends_sentence: bool


def to_units(words: Sequence[Word], spaces: Sequence[str], language: str | None) -> list[Unit]:
    """`spaces` has the one before each word."""
    ends, inside = segments.sentence_ends(words, language), _inside_phrases(words, language)
    pairs = enumerate(pairwise(words), 1)
    edges = [i for i, (a, b) in pairs if not leans_forward(a.word) and not leans_back(b.word)]
    units = []
    for start, stop in pairwise([0, *edges, len(words)]):
        own, is_end = words[start:stop], ends[stop - 1]
        parts = zip(["", *spaces[start + 1 : stop]], own, strict=True)
        text = visible("".join(space + word.word for space, word in parts))
        if is_end or stop == len(words):
            cost = 0.0
        else:
            cost = INSIDE_PHRASE if stop in inside else _cost(own[-1], words[stop], language)
        span_ms = to_ms(own[0].start), to_ms(max(word.end for word in own))
        units.append(Unit(own, text, spaces[start], *span_ms, cost, is_end))
    return units


def _cost(word: Word, following: Word, language: str | None) -> float:
    leading = LEADING_WORDS.get(language or "", frozenset())
    conjunctions = CONJUNCTIONS.get(language or "", frozenset())
    last = re.sub(r"^\W+", "", word.word.lower()).replace("’", "'")
    if last in leading:
        return INSIDE_PHRASE
    if last.endswith((".", "'s")):
        return AFTER_ABBREVIATION
    if CLAUSE_END.search(last[-10:]):
        cost = CLAUSE
    elif last in conjunctions:
        cost = AFTER_CONJUNCTION
    elif following.word.lower() in conjunctions:
        cost = BEFORE_CONJUNCTION
    else:
        cost = BEFORE_PHRASE if following.word.lower() in leading else PLAIN
    return cost - min(PAUSE_GAIN * max(following.start - word.end, 0), MAX_PAUSE_GAIN * cost)


def _inside_phrases(words: Sequence[Word], language: str | None) -> Collection[int]:
    """The words before which a script without spaces has no boundary. Some are only tokens."""
    inside = set[int]()
    for run in _unspaced_runs(words):
        texts = [words[index].word for index in run]
        text = "".join(texts)
        boundaries = phrase_ends(text, language)
        ends = zip(run[1:], accumulate(map(len, texts)), strict=False)
        inside.update(index for index, end in ends if end not in boundaries)
    return inside


def _unspaced_runs(words: Sequence[Word]) -> Iterator[range]:
    """Each up to a mark, so that none is long."""
    start = 0
    for stop, word in enumerate(words, 1):
        following = words[stop].word if stop < len(words) else " "
        is_joined = not (word.word + following).isascii() and (
            is_unspaced(word.word[-1]) or is_unspaced(following[0])
        )
        is_short = len(word.word) + len(following) < MAX_TOKEN_CHARS
        if stop == len(words) or not (
            is_joined and is_short and category(word.word[-1])[0] in "LMN"
        ):
            if stop - start > 1:
                yield range(start, stop)
            start = stop
