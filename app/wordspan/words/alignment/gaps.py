"""Places for the words that the path passed over: misheard, or never said."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from unicodedata import category

import numpy as np

from wordspan.words.alignment.script import Written, spellings
from wordspan.words.grouping import Heard
from wordspan.words.spelling import fold

SYMBOL_LETTERS = 6  # A guess at how long the name of a symbol is.
MAX_RATIO = 2.5  # Between the lengths of a word and of what it may have been heard as.


def unclaimed(heard: Sequence[Heard], placed: Sequence[Heard | None]) -> list[Heard]:
    """What the model heard outside all the words of the text."""
    said = [word for word in placed if word]
    starts = [word.start for word in said]
    latest = (bisect_left(starts, word.end) - 1 for word in heard)
    return [w for w, i in zip(heard, latest, strict=True) if i < 0 or said[i].end <= w.start]


def claim_misheard(
    words: Sequence[Written], placed: Sequence[Heard | None], heard: Sequence[Heard], language: str
) -> list[Heard | None]:
    """Words that are left over take the speech that is left over in the same gap."""
    spare, claimed = unclaimed(heard, placed), list(placed)
    starts = [word.start for word in spare]
    for run, before, after in gaps(placed):
        start, end = before.end if before else -math.inf, after.start if after else math.inf
        sounds = spare[bisect_left(starts, start) : bisect_left(starts, end)]
        sayable = [index for index in run if _length(words[index])]
        if sounds and sayable:
            at_end = end - sounds[-1].end < sounds[0].start - start
            typed_letters = sum(_length(words[index]) for index in sayable)
            heard_letters = sum(map(_heard_length, sounds))
            sayable = sayable[_part([_length(words[i]) for i in sayable], heard_letters, at_end)]
            sounds = sounds[_part(list(map(_heard_length, sounds)), typed_letters, at_end)]
            shared = _shared_out([words[index] for index in sayable], sounds, language)
            for index, word in zip(sayable, shared, strict=True):
                claimed[index] = word
    return claimed


def tuck_in_unsaid(
    words: Sequence[Written], placed: Sequence[Heard | None], samples: int, longest: int
) -> list[Heard]:
    """Unsaid words take what room there is beside their sentence, up to `longest` samples each.

    Where there is none, their spans are empty, and are left for the clock to widen.
    """
    tucked = list(placed)
    for run, before, after in gaps(placed):
        start = before.end if before else 0
        room = max((after.start if after else samples) - start, 0)
        each = min(room // len(run), longest)
        opens_next = before and words[run[0] - 1].ends_sentence and not words[run[-1]].ends_sentence
        if after and (opens_next or not before):
            start += room - each * len(run)
        for index in run:
            first = min(start + each * (index - run[0]), after.start if after else samples)
            tucked[index] = _unsure(words[index], first, first + each)
    return [word for word in tucked if word]


def gaps(placed: Sequence[Heard | None]) -> Iterator[tuple[range, Heard | None, Heard | None]]:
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


def _shared_out(words: Sequence[Written], sounds: Sequence[Heard], language: str) -> list[Heard]:
    """One for one if that works out, and else by their letters."""
    spans = [(sound.start, sound.end) for sound in sounds]
    if len(words) != len(sounds):
        edges = np.cumsum([0, *map(_length, words)])
        edges = np.interp(edges, (0, edges[-1]), (sounds[0].start, sounds[-1].end)).astype(int)
        spans = list(pairwise(edges.tolist()))
    shared = [_unsure(word, *span) for word, span in zip(words, spans, strict=True)]
    # "twenty" that was heard as "20" was heard well.
    typed = fold("".join(word.text for word in words))
    if typed in spellings(" ".join(sound.text for sound in sounds), language):
        log_prob, count = sum(s.log_prob for s in sounds), sum(s.count for s in sounds)
        return [replace(word, log_prob=log_prob, count=count) for word in shared]
    return shared


def _unsure(word: Written, start: int, end: int) -> Heard:
    return Heard(word.text, start, end, -math.inf, 1, (word.text,))


def _length(word: Written) -> int:
    """In letters, as it would be said. Zero for punctuation."""
    if word.spellings:
        return max(map(len, word.spellings))
    return SYMBOL_LETTERS * any(category(char)[0] in "LNS" for char in word.text)


def _heard_length(word: Heard) -> int:
    digits = sum(char.isdigit() for char in word.text)
    return len(fold(word.text)) + (SYMBOL_LETTERS - 1) * digits
