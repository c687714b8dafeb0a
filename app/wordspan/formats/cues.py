"""Cutting a text into cues, and cues into lines: the way that costs least over the whole of it."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

import numpy as np

from wordspan.formats.breaks import Unit, to_units
from wordspan.formats.document import (
    Document,
    line_edges,
    spaces_before,
    text_of,
    to_ms,
)
from wordspan.formats.layout import Layout
from wordspan.formats.lines import LineBreaker, Ways
from wordspan.formats.tables import label
from wordspan.text.fillers import FILLERS, is_filler
from wordspan.text.function_words import LEADING_WORDS
from wordspan.text.language import identify
from wordspan.words.records import Word

LINE_WIDTH, WIDE_LINE_WIDTH, SAMPLE_WORDS = 42, 16, 2000
BLOCK_UNITS = 512
# A gap between two cues is two frames, or else long enough not to flicker.
CLOSED_GAP_MS, OPEN_GAP_MS = 80, 520
HOLD_MS, MIN_CUE_MS, BRIEFEST_MS = 500, 1000, 700
FREE_PAUSE_MS, MAX_PAUSE_MS = 500, 3000  # Inside a cue, a pause shows words before their time.

# On the scale of `breaks.py`.
CUE_COST, FLASH_COST = 2.0, 10.0
INNER_SENTENCE_COST, PAUSE_COST_PER_S, BRIEF_COST, TOO_FAST_COST = 5.0, 10.0, 3.0, 8.0


@dataclass(frozen=True, slots=True)
class Cue:
    lines: Sequence[Sequence[Unit]]
    start_ms: int
    end_ms: int

    @property
    def units(self) -> list[Unit]:
        return [unit for line in self.lines for unit in line]

    @property
    def speaker(self) -> str | None:
        return self.lines[0][0].words[0].speaker


def lay_out(document: Document, layout: Layout, *, with_labels: bool) -> list[Cue]:
    """In order, and with the offset. `with_labels` leaves room for a new speaker's name."""
    sample = text_of(document.words[:SAMPLE_WORDS])[: 10 * SAMPLE_WORDS]
    language = document.language or identify(sample, [*LEADING_WORDS, "ja", "zh"])
    layout = layout.model_copy(update={"line_width": layout.line_width or _usual_width(sample)})
    cues: list[Cue] = []
    for words in document.channels:
        is_alone, speaker = len(words) == len(document.words), None
        spaces = spaces_before(words, document.text if is_alone else "")
        own_edges = line_edges(words, document.source_text if is_alone else None)
        for start, stop in _passages(words, own_edges):
            units = to_units(words[start:stop], spaces[start:stop], language)
            room = len(label(words[start].speaker)) * with_labels
            # Beside another channel, any cue may come after another speaker's.
            indents = (room * (words[start].speaker != speaker), 0) if is_alone else (room, room)
            next_ms = to_ms(words[stop].start) if stop < len(words) else math.inf
            passage = _Passage(units, layout, indents, next_ms)
            cues += passage.cues(whole_if_it_fits={start, stop} <= own_edges)
            speaker = words[start].speaker
    if not document.source_text:  # An author's text is shown whole.
        cues = [cue for cue in cues if not _is_only_fillers(cue.units, language)]
    shown = held(sorted(cues, key=lambda cue: cue.start_ms), document, layout)
    return _without_flashes(shown, to_ms(document.offset_s))


def _is_only_fillers(units: Sequence[Unit], language: str | None) -> bool:
    texts = ["", *(unit.text for unit in units), ""]
    neighbours = zip(texts[1:], texts, texts[2:], strict=False)
    return language in FILLERS and all(
        is_filler(text, language, before, after) for text, before, after in neighbours
    )


def _without_flashes(cues: Iterable[Cue], offset_ms: int) -> list[Cue]:
    """A reply that the next speaker cuts short appears early, as far as the cue before allows."""
    shown: list[Cue] = []
    for cue in cues:
        start_ms = max(cue.end_ms - BRIEFEST_MS, offset_ms)
        if shown and start_ms < cue.start_ms and start_ms - shown[-1].end_ms < OPEN_GAP_MS:
            last = shown[-1]
            needed_ms = max(last.units[-1].end_ms + offset_ms, last.start_ms + BRIEFEST_MS)
            end_ms = min(max(start_ms - CLOSED_GAP_MS, needed_ms), last.end_ms)
            shown[-1], start_ms = replace(last, end_ms=end_ms), end_ms + CLOSED_GAP_MS
        shown.append(replace(cue, start_ms=min(start_ms, cue.start_ms)))
    return shown


def held(cues: Sequence[Cue], document: Document, layout: Layout) -> Iterator[Cue]:
    """Each into the silence after it, though not past the recording's end."""
    starts_ms, offset_ms = [cue.start_ms for cue in cues], to_ms(document.offset_s)
    last_ms = to_ms(document.duration_s) if document.duration_s else math.inf
    for index, cue in enumerate(cues):
        # A cue of another channel may begin while this one's words go on.
        following = bisect_left(starts_ms, cue.end_ms, index + 1)
        if _is_cut_short(cue, cues[index + 1 : index + 2]):
            end_ms: float = starts_ms[index + 1]
        else:
            next_ms = starts_ms[following] if following < len(cues) else math.inf
            chars = sum(len(unit.space + unit.text) for unit in cue.units)
            end_ms = _end_ms(cue.start_ms, cue.end_ms, chars, next_ms, layout)
        end_ms = int(max(min(end_ms, max(last_ms, cue.end_ms)), cue.start_ms + 1))
        yield Cue(cue.lines, cue.start_ms + offset_ms, end_ms + offset_ms)


def _is_cut_short(cue: Cue, following: Sequence[Cue]) -> bool:
    """By the next of its own channel, as words that have the spans of their frames may overlap."""
    last, channel = cue.lines[-1][-1], cue.lines[0][0].words[0].channel
    own = (other for other in following if other.lines[0][0].words[0].channel == channel)
    return any(last.start_ms < other.start_ms < cue.end_ms for other in own)


def _end_ms(start_ms: int, spoken_ms: int, chars: int, next_ms: float, layout: Layout) -> float:
    """Of a cue whose words end at `spoken_ms`. It passes `max_cue_s` only if it has to."""
    latest_ms = start_ms + to_ms(layout.max_cue_s)
    reading_ms = max(math.ceil(1000 * chars / layout.max_cps), MIN_CUE_MS)
    wanted_ms = max(min(max(spoken_ms + HOLD_MS, start_ms + reading_ms), latest_ms), spoken_ms)
    if next_ms - wanted_ms >= OPEN_GAP_MS:
        return wanted_ms
    closed_ms, open_ms = max(next_ms - CLOSED_GAP_MS, spoken_ms), next_ms - OPEN_GAP_MS
    return open_ms if closed_ms > latest_ms and open_ms >= spoken_ms else closed_ms


class _Passage:
    """Words that may share cues: one speaker's, with no long pause or line of the author's."""

    def __init__(
        self, units: Sequence[Unit], layout: Layout, indents: tuple[int, int], next_ms: float
    ) -> None:
        """`indents` are for labels: before the first cue, and before each of the others."""
        self._units, self._layout, self._indents = units, layout, indents
        self._ends = list(accumulate((len(u.space + u.text) for u in units), initial=0))
        self._next_ms = [*(unit.start_ms for unit in units[1:]), next_ms]

    def cues(self, *, whole_if_it_fits: bool) -> list[Cue]:
        units = self._units
        costs = [0.0] + [math.inf] * len(units)
        last_cues: dict[int, list[int]] = {}  # The edges of its lines, by where it ends.
        for ways in self._ways():
            for stop, cost in self._cues_from(ways):
                if costs[ways.start] + cost < costs[stop]:
                    costs[stop] = costs[ways.start] + cost
                    last_cues[stop] = ways.edges(stop - ways.start)
            if whole_if_it_fits and not ways.start and len(units) in last_cues:
                break
        cues, stop = [], len(units)
        while stop:
            edges = last_cues[stop]
            lines = [units[first:last] for first, last in pairwise(edges)]
            end_ms = max(unit.end_ms for unit in units[edges[0] : stop])
            stop = edges[0]
            cues.append(Cue(lines, units[stop].start_ms, end_ms))
        return cues[::-1]

    def _ways(self) -> Iterator[Ways]:
        layout, count = self._layout, len(self._units)
        breaker = LineBreaker(self._units, layout.line_width or LINE_WIDTH, layout.lines)
        for first in range(0, count, BLOCK_UNITS):
            starts = np.arange(first, min(first + BLOCK_UNITS, count))
            yield from breaker.ways(starts, np.where(starts == 0, *self._indents))

    def _cues_from(self, ways: Ways) -> Iterator[tuple[int, float]]:
        """Where each cue that may begin here ends, and its cost. One unit alone always may."""
        units, layout, start, inner_cost = self._units, self._layout, ways.start, 0.0
        start_ms, spoken_ms = units[start].start_ms, 0
        for stop, lines_cost in enumerate(ways.costs[1:], start + 1):
            last = units[stop - 1]
            chars, spoken_ms = self._chars(start, stop), max(spoken_ms, last.end_ms)
            next_ms = self._next_ms[stop - 1]
            shown_ms = max(_end_ms(start_ms, spoken_ms, chars, next_ms, layout) - start_ms, 1)
            if shown_ms <= to_ms(layout.max_cue_s) or stop == start + 1:
                haste = 1000 * chars / shown_ms / layout.max_cps - 1
                pace_cost = TOO_FAST_COST * (1 + min(haste, 1)) if haste > 0 else 0.0
                pace_cost += BRIEF_COST * (shown_ms < MIN_CUE_MS)
                pace_cost += FLASH_COST * (shown_ms < BRIEFEST_MS)
                yield stop, CUE_COST + last.cost + lines_cost + inner_cost + pace_cost
            pause_s = max(next_ms - last.end_ms - FREE_PAUSE_MS, 0) / 1000
            inner_cost += INNER_SENTENCE_COST * last.ends_sentence + PAUSE_COST_PER_S * pause_s

    def _chars(self, start: int, stop: int) -> int:
        return self._ends[stop] - self._ends[start] - len(self._units[start].space)


def _passages(words: Sequence[Word], own_edges: set[int]) -> Iterable[tuple[int, int]]:
    edges = {0, len(words), *own_edges}
    for index, (word, following) in enumerate(pairwise(words), 1):
        if word.speaker != following.speaker or to_ms(following.start - word.end) > MAX_PAUSE_MS:
            edges.add(index)
    return pairwise(sorted(edges))


def _usual_width(sample: str) -> int:
    wide = sum(east_asian_width(char) in "WF" and char.isalpha() for char in sample)
    return WIDE_LINE_WIDTH if 3 * wide > len(sample) else LINE_WIDTH
