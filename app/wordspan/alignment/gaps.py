"""Spans for the words that the path skipped: misrecognised, or never spoken."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from unicodedata import category

import numpy as np

from wordspan.alignment.reference import ReferenceWord, spellings
from wordspan.text.spelling import fold
from wordspan.words.tokens import Token
from wordspan.words.word import TimedWord

SYMBOL_LETTERS = 6  # About how long the name of a symbol is.
MAX_RATIO = 2.5  # Between the lengths of a word and of what it may have been recognised as.

Alignment = Sequence[TimedWord | None]
"""Each word of a text at its frames, or `None` where it wasn't found."""


def unmatched(greedy: Sequence[TimedWord], placed: Alignment) -> list[TimedWord]:
    """The greedy words that lie outside all the words of the text."""
    spoken = [word for word in placed if word]
    starts = [word.start for word in spoken]
    latest = (bisect_left(starts, word.end) - 1 for word in greedy)
    return [w for w, i in zip(greedy, latest, strict=True) if i < 0 or spoken[i].end <= w.start]


def place_substituted(
    words: Sequence[ReferenceWord], placed: Alignment, greedy: Sequence[TimedWord], language: str
) -> Alignment:
    """Words that are left over take the speech that is left over in the same gap."""
    spare, filled = unmatched(greedy, placed), list(placed)
    starts = [word.start for word in spare]
    for run, before, after in gaps(placed):
        start, end = before.end if before else -math.inf, after.start if after else math.inf
        found = spare[bisect_left(starts, start) : bisect_left(starts, end)]
        speakable = [index for index in run if _length(words[index])]
        if found and speakable:
            at_end = end - found[-1].end < found[0].start - start
            lengths = [_length(words[index]) for index in speakable]
            greedy_letters = sum(map(_greedy_length, found))
            speakable = speakable[_part(lengths, greedy_letters, at_end)]
            found = found[_part(list(map(_greedy_length, found)), sum(lengths), at_end)]
            shared = _shared_out([words[index] for index in speakable], found, language)
            for index, word in zip(speakable, shared, strict=True):
                filled[index] = word
    return filled


def place_unspoken(
    words: Sequence[ReferenceWord], placed: Alignment, samples: int, longest: int
) -> list[TimedWord]:
    """Unspoken words take what room there is beside their sentence, up to `longest` samples each.

    Where there is none, their spans are empty, and are left for the clock to widen.
    """
    filled = list(placed)
    for run, before, after in gaps(placed):
        start = before.end if before else 0
        room = max((after.start if after else samples) - start, 0)
        each = min(room // len(run), longest)
        opens_next = before and words[run[0] - 1].ends_sentence and not words[run[-1]].ends_sentence
        if after and (opens_next or not before):
            start += room - each * len(run)
        for index in run:
            first = min(start + each * (index - run[0]), after.start if after else samples)
            filled[index] = _at(words[index], first, first + each)
    return [word for word in filled if word]


def gaps(placed: Alignment) -> Iterator[tuple[range, TimedWord | None, TimedWord | None]]:
    """Each run of words that have no place, with the words on either side."""
    end = 0
    for is_gap, run in groupby(word is None for word in placed):
        start, end = end, end + len(list(run))
        if is_gap:
            before = placed[start - 1] if start else None
            yield range(start, end), before, placed[end] if end < len(placed) else None


def _part(lengths: Sequence[int], other: int, at_end: bool) -> slice:
    """All of a run, unless it is far longer than the `other`; then as much from one end."""
    if sum(lengths) <= MAX_RATIO * other:
        return slice(None)
    count = 1 + bisect_left(list(accumulate(lengths[::-1] if at_end else lengths)), 0.7 * other)
    return slice(-count, None) if at_end else slice(count)


def _shared_out(
    words: Sequence[ReferenceWord], found: Sequence[TimedWord], language: str
) -> list[TimedWord]:
    """One for one if that works out, and else by their letters."""
    spans = [(other.start, other.end) for other in found]
    if len(words) != len(found):
        edges = np.cumsum([0, *map(_length, words)])
        edges = np.interp(edges, (0, edges[-1]), (found[0].start, found[-1].end)).astype(int)
        spans = list(pairwise(edges.tolist()))
    # "twenty" that was recognised as "20" was recognised well.
    log_prob, count = -math.inf, 1
    typed = fold("".join(word.text for word in words))
    if typed in spellings(" ".join(other.text for other in found), language):
        tokens = [token for other in found for token in other.scored]
        log_prob, count = sum(t.log_prob for t in tokens), sum(t.count for t in tokens)
    return [_at(word, *span, log_prob, count) for word, span in zip(words, spans, strict=True)]


def _at(
    word: ReferenceWord, start: int, end: int, log_prob: float = -math.inf, count: int = 1
) -> TimedWord:
    """As one token, since the model has none for it."""
    return TimedWord(word.text, start, end, (Token(-1, start, end, log_prob, count, word.text),))


def _length(word: ReferenceWord) -> int:
    """In letters, as it would be spoken. Zero for punctuation."""
    if word.spellings:
        return max(map(len, word.spellings))
    return SYMBOL_LETTERS * any(category(char)[0] in "LNS" for char in word.text)


def _greedy_length(word: TimedWord) -> int:
    digits = sum(char.isdigit() for char in word.text)
    return len(fold(word.text)) + (SYMBOL_LETTERS - 1) * digits
