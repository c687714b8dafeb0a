"""Cutting a long alignment into short ones, so that its cost grows in line with its length.

Wherever the model by itself hears four words of the text in a row, text and audio surely meet.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from wordspan.words.alignment.script import Written

RUN_WORDS = 4
MAX_PLACES = 64  # Of a run that the text keeps repeating, the places tried for each hearing.
STRETCH_FRAMES, STRETCH_WORDS = 100, 40
MAX_CELLS = 3_000_000  # Frames times letters: two minutes of speech, in about 100 MB.


class Anchor(NamedTuple):
    """A word of the text starts at a frame."""

    word: int
    frame: int


class Stretch(NamedTuple):
    words: Sequence[int]
    frames: slice


class _Link(NamedTuple):
    typed: int
    heard: int
    previous: "_Link | None"


def stretches(
    words: Sequence[Written], heard: Sequence[bytes], heard_frames: Sequence[int], frames: int
) -> Iterator[Stretch]:
    """Words and frames that can be aligned on their own. `heard_frames` are where `heard` start."""
    typed = [word.spellings[0] for word in words]
    middles = ((t + RUN_WORDS // 2, h + RUN_WORDS // 2) for t, h in _shared_runs(typed, heard))
    # Words that came in one piece share its frame, and there is no cutting between them.
    anchors = [
        Anchor(t, heard_frames[h]) for t, h in middles if heard_frames[h - 1] < heard_frames[h]
    ]
    for start, end in pairwise(_thinned([Anchor(0, 0), *anchors, Anchor(len(typed), frames)])):
        yield from _bounded(range(start.word, end.word), range(start.frame, end.frame), words)


def _shared_runs(typed: Sequence[bytes], heard: Sequence[bytes]) -> list[tuple[int, int]]:
    """The longest series of runs that both have in the same order, by Hunt and Szymanski."""
    places = defaultdict(list)
    for index, run in enumerate(_runs(typed)):
        places[run].append(index)
    ends: list[int] = []  # For each length, the earliest place at which such a series can end.
    links: list[_Link] = []
    for index, run in enumerate(_runs(heard)):
        for place in reversed(_nearest(places.get(run, []), index * len(typed) // len(heard))):
            length = bisect_left(ends, place)
            if length == len(ends) or place < ends[length]:
                link = _Link(place, index, links[length - 1] if length else None)
                ends[length : length + 1], links[length : length + 1] = [place], [link]
    series, last = [], links[-1] if links else None
    while last:
        series.append((last.typed, last.heard))
        last = last.previous
    return series[::-1]


def _runs(words: Sequence[bytes]) -> Iterator[tuple[bytes, ...]]:
    return zip(*(words[offset:] for offset in range(RUN_WORDS)), strict=False)


def _nearest(places: list[int], expected: int) -> list[int]:
    first = min(bisect_left(places, expected) - MAX_PLACES // 2, len(places) - MAX_PLACES)
    return places[max(first, 0) : max(first, 0) + MAX_PLACES]


def _thinned(anchors: Sequence[Anchor]) -> list[Anchor]:
    """One for every few seconds, and those on either side of a longer gap."""
    kept = [anchors[0]]
    for anchor, following in pairwise(anchors[1:]):
        words, frames = following.word - kept[-1].word, following.frame - kept[-1].frame
        if words > STRETCH_WORDS or frames > STRETCH_FRAMES:
            kept.append(anchor)
    return [*kept, anchors[-1]]


def _bounded(words: Sequence[int], frames: range, script: Sequence[Written]) -> Iterator[Stretch]:
    """A long stretch without anchors is hardly this text at all, and is simply shared out."""
    if len(words) > 2 * len(frames) + STRETCH_WORDS:  # Most were not read: try either end.
        reach = len(frames) + STRETCH_WORDS // 2
        words = [*words[:reach], *words[-reach:]]
    *starts, letters = accumulate((sum(map(len, script[i].spellings)) for i in words), initial=0)
    parts = math.ceil(math.sqrt(letters * len(frames) / MAX_CELLS))
    for part in range(parts):
        first, last = (bisect_left(starts, letters * n / parts) for n in (part, part + 1))
        start, end = (frames.start + len(frames) * n // parts for n in (part, part + 1))
        if first < last and start < end:
            yield Stretch(words[first:last], slice(start, end))
