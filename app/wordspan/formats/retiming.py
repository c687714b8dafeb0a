"""Moving the cues of a subtitle file to where their words are said. All else stays as it is."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from wordspan.formats.breaks import Unit
from wordspan.formats.captions import timestamp
from wordspan.formats.cue_file import CueFile, SourceCue, read_ms, without_blank_lines
from wordspan.formats.cue_markup import TIME
from wordspan.formats.cues import CLOSED_GAP_MS, Cue, held
from wordspan.formats.document import Document, counts_before, to_ms
from wordspan.formats.layout import Layout

INNER_TIME = re.compile(rf"<({TIME})>")
SHORTEST_MS = 10  # SubStation has no finer times.


def retimed_source(file: CueFile, times_ms: Sequence[tuple[int, int]]) -> str:
    parts, done, mark = [], 0, "." if file.format == "vtt" else ","
    for cue, (start_ms, end_ms) in zip(file.cues, times_ms, strict=True):
        timing = f"{timestamp(start_ms, mark)} --> {timestamp(end_ms, mark)}"
        rest = INNER_TIME.split(without_blank_lines(file.source[cue.timing.end(2) : cue.stop]))
        inner_ms = (read_ms(time) + start_ms - read_ms(cue.timing[1]) for time in rest[1::2])
        rest[1::2] = [f"<{timestamp(min(max(ms, start_ms), end_ms), '.')}>" for ms in inner_ms]
        parts += [file.source[done : cue.timing.start(1)], timing, *rest]
        done = cue.stop
    return "".join(parts) + file.source[done:] + "\n"


def spans_ms(
    cues: Sequence[SourceCue], texts: Sequence[str], document: Document, layout: Layout
) -> list[tuple[int, int]]:
    """None overlaps another. One in which nothing was heard moves as its neighbours do."""
    spans = np.array([[read_ms(cue.timing[1]), read_ms(cue.timing[2])] for cue in cues])
    heard = dict(_heard(texts, document))
    spoken_ms = np.zeros(len(cues), int)
    if indices := list(heard):
        found = [(cue.start_ms, cue.end_ms) for cue in held([*heard.values()], document, layout)]
        shifts = np.interp(range(len(cues)), indices, np.array(found)[:, 0] - spans[indices, 0])
        spans += shifts[:, None].astype(int)
        spans[indices] = found
        spoken_ms[indices] = [cue.end_ms + to_ms(document.offset_s) for cue in heard.values()]
    for before, after in pairwise([-1, *indices, len(cues)]):
        first_ms = spoken_ms[before] if before >= 0 else 0
        last_ms = spans[after, 0] if after < len(cues) else None
        _fit(spans[before + 1 : after], first_ms, last_ms)
    return _apart(spans, spoken_ms)


def _fit(run: np.ndarray, first_ms: int, last_ms: int | None) -> None:
    """Move cues into a pause. Those of a scene that was cut may have to share it."""
    if not len(run):
        return
    run += np.maximum(first_ms - run[:, :1], 0)
    starts_ms = run[:, 0] if last_ms is None else np.append(run[:, 0], last_ms)
    if (np.diff(starts_ms) > CLOSED_GAP_MS).all():
        return
    if last_ms is None:
        last_ms = first_ms + np.abs(np.diff(run)).sum()
    edges_ms = np.linspace(min(first_ms, last_ms), last_ms, len(run) + 1).astype(int)
    run[:, 0], run[:, 1] = edges_ms[:-1], edges_ms[1:]


def _apart(spans: np.ndarray, spoken_ms: np.ndarray) -> list[tuple[int, int]]:
    """Each ends before the next one starts, by two frames if its words leave room for that."""
    taken_ms = SHORTEST_MS * np.arange(len(spans))  # At the least, by the cues before each.
    latest_ms = np.minimum.accumulate((spans[:, 0] - taken_ms)[::-1])[::-1]
    starts = np.maximum(latest_ms, 0) + taken_ms
    ends = np.maximum(spans[:, 1], starts + SHORTEST_MS)
    with_gap = np.maximum(starts[1:] - CLOSED_GAP_MS, spoken_ms[:-1])
    has_room = (starts[:-1] + SHORTEST_MS <= with_gap) & (with_gap <= starts[1:])
    ends[:-1] = np.minimum(ends[:-1], np.where(has_room, with_gap, starts[1:]))
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _heard(texts: Sequence[str], document: Document) -> Iterator[tuple[int, Cue]]:
    start = 0
    for index, stop in enumerate(counts_before(document.words, texts)):
        own, start = document.words[start : stop or start], stop or start
        if any(word.confidence for word in own):
            # A word that was misheard has its span. A dash or a note has only a place.
            spoken = [word for word in own if word.confidence or any(map(str.isalnum, word.word))]
            span_ms = to_ms(spoken[0].start), to_ms(spoken[-1].end)
            yield index, Cue([[Unit(own, texts[index], "", *span_ms, 0, False)]], *span_ms)
