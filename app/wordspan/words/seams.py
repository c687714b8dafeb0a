"""Joining the words of two windows that overlap."""

import re
from collections.abc import Sequence

from wordspan.words.grouping import Heard


def stitch(
    left: Sequence[Heard], right: Sequence[Heard], overlap: tuple[int, int], frame: int
) -> tuple[int, int]:
    """How many of `left` to keep, and how many of `right` to drop, so that each word comes once.

    Each window is least sure near its own edge. So the change is made at a word that both heard
    at the same moment, give or take a frame, as near the middle of the overlap as there is one.
    """
    start, end = overlap
    middle = (start + end) / 2
    first = next((i for i in range(len(left), 0, -1) if left[i - 1].end <= start), 0)
    if first == len(left) or not right:
        return len(left), 0
    shared = [
        (max(_gap(ours, theirs), 0), abs(_middle(ours) - middle), i, j)
        for j, theirs in enumerate(right)
        for i, ours in enumerate(left[first:], first)
        if _gap(ours, theirs) <= frame and _letters(ours) == _letters(theirs)
    ]
    if shared:
        *_, i, j = min(shared)
        return i + 1, j + 1
    # With no word in common, a window overrules the other only as far as it has words itself.
    change = max(min(middle, left[-1].end), right[0].start)
    keep = first + sum(_middle(word) <= change for word in left[first:])
    covered = max(left[keep - 1].end, change) if keep else change
    return keep, sum(_middle(word) <= covered for word in right)


def _gap(a: Heard, b: Heard) -> int:
    """Zero or less when they overlap."""
    return max(a.start, b.start) - min(a.end, b.end) + 1


def _letters(word: Heard) -> str:
    return re.sub(r"\W", "", word.text.casefold())


def _middle(word: Heard) -> float:
    return (word.start + word.end) / 2
