"""Cutting a long alignment into short ones, so that its cost grows in line with its length.

Wherever the greedy hypothesis has four words of the text in a row, text and audio surely meet.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from wordspan.alignment.reference import ReferenceWord

RUN_WORDS = 4
MAX_POSITIONS = 64  # Tried for each occurrence of a run that the text keeps repeating.
CHUNK_FRAMES, CHUNK_WORDS = 100, 40
LONG_FRAMES, LONG_LETTERS = 375, 400  # Half a minute of speech.
MAX_CELLS = 3_000_000  # Frames times letters: two minutes of speech, in about 100 MB.


class Anchor(NamedTuple):
    """A word of the text starts at a frame."""

    word: int
    frame: int


class Chunk(NamedTuple):
    words: Sequence[int]
    frames: slice


class _Link(NamedTuple):
    ref: int
    hyp: int
    previous: "_Link | None"


def chunks(
    words: Sequence[ReferenceWord], hyp: Sequence[bytes], starts: Sequence[int], frames: int
) -> Iterator[Chunk]:
    """Words and frames that align on their own. `starts` are the frames of the `hyp` words."""
    ref, half = [word.spellings[0] for word in words], RUN_WORDS // 2
    middles = ((r + half, h + half) for r, h in _shared_runs(ref, hyp))
    # Words that came in one piece share its frame, and there is no cutting between them.
    anchors = [Anchor(r, starts[h]) for r, h in middles if starts[h - 1] < starts[h]]
    for start, end in pairwise(_thinned([Anchor(0, 0), *anchors, Anchor(len(ref), frames)])):
        yield from _bounded(range(start.word, end.word), range(start.frame, end.frame), words)


def _shared_runs(ref: Sequence[bytes], hyp: Sequence[bytes]) -> list[tuple[int, int]]:
    """The longest series of runs that both have in the same order, by Hunt and Szymanski."""
    positions = defaultdict(list)
    for index, run in enumerate(_runs(ref)):
        positions[run].append(index)
    ends: list[int] = []  # For each length, the earliest position at which such a series can end.
    links: list[_Link] = []
    for index, run in enumerate(_runs(hyp)):
        expected = index * len(ref) // len(hyp)
        for position in reversed(_nearest(positions.get(run, []), expected)):
            length = bisect_left(ends, position)
            if length == len(ends) or position < ends[length]:
                link = _Link(position, index, links[length - 1] if length else None)
                ends[length : length + 1], links[length : length + 1] = [position], [link]
    series, last = [], links[-1] if links else None
    while last:
        series.append((last.ref, last.hyp))
        last = last.previous
    return series[::-1]


def _runs(words: Sequence[bytes]) -> Iterator[tuple[bytes, ...]]:
    return zip(*(words[offset:] for offset in range(RUN_WORDS)), strict=False)


def _nearest(positions: list[int], expected: int) -> list[int]:
    centred = bisect_left(positions, expected) - MAX_POSITIONS // 2
    first = max(min(centred, len(positions) - MAX_POSITIONS), 0)
    return positions[first : first + MAX_POSITIONS]


def _thinned(anchors: Sequence[Anchor]) -> list[Anchor]:
    """One for every few seconds, and those on either side of a longer gap."""
    kept = [anchors[0]]
    for anchor, following in pairwise(anchors[1:]):
        words, frames = following.word - kept[-1].word, following.frame - kept[-1].frame
        if words > CHUNK_WORDS or frames > CHUNK_FRAMES:
            kept.append(anchor)
    return [*kept, anchors[-1]]


def _bounded(
    words: Sequence[int], frames: range, reference: Sequence[ReferenceWord]
) -> Iterator[Chunk]:
    """A long chunk without anchors is hardly this text at all, and is simply shared out."""
    if len(words) > 2 * len(frames) + CHUNK_WORDS:  # Most were not read: try either end.
        reach = len(frames) + CHUNK_WORDS // 2
        words = [*words[:reach], *words[-reach:]]
    sizes = (sum(map(len, reference[i].all_letters)) for i in words)
    *starts, letters = accumulate(sizes, initial=0)
    parts = math.ceil(math.sqrt(letters * len(frames) / MAX_CELLS))
    parts = max(parts, min(letters // LONG_LETTERS, len(frames) // LONG_FRAMES))
    for part in range(parts):
        first, last = (bisect_left(starts, letters * n / parts) for n in (part, part + 1))
        start, end = (frames.start + len(frames) * n // parts for n in (part, part + 1))
        if first < last and start < end:
            yield Chunk(words[first:last], slice(start, end))
