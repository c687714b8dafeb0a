"""Joining the words of two windows that overlap."""

import re
from collections.abc import Sequence

from wordspan.words.grouping import Heard


def stitch(
    left: Sequence[Heard], right: Sequence[Heard], overlap: tuple[int, int]
) -> tuple[int, int]:
    """How many of `left` to keep, and how many of `right` to drop, so that each word comes once.

    Each window is least sure near its own edge. So the change is made at a word that both heard
    at the same moment, as near the middle of the overlap as there is one.
    """
    start, end = overlap
    middle = (start + end) / 2
    first = next((i for i in range(len(left), 0, -1) if left[i - 1].end <= start), 0)
    shared = [
        (abs(_middle(ours) - middle), i, j)
        for j, theirs in enumerate(right)
        if theirs.start < end
        for i, ours in enumerate(left[first:], first)
        if _same(ours, theirs)
    ]
    if shared:
        _, i, j = min(shared)
        return i + 1, j + 1
    # A window that heard nothing in the overlap may have dropped words there, and overrules nobody.
    if first == len(left) or not right or right[0].start >= end:
        return len(left), 0
    keep = first + sum(_middle(word) < middle for word in left[first:])
    covered = max(left[keep - 1].end, middle) if keep else middle
    return keep, sum(_middle(word) <= covered for word in right)


def _same(a: Heard, b: Heard) -> bool:
    return a.start < b.end and b.start < a.end and _letters(a) == _letters(b)


def _letters(word: Heard) -> str:
    return re.sub(r"\W", "", word.text.casefold())


def _middle(word: Heard) -> float:
    return (word.start + word.end) / 2
