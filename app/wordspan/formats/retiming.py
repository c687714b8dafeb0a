"""Moving the cues of a subtitle file to where their words are said. All else stays as it is."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from wordspan.formats.breaks import Unit
from wordspan.formats.cue_text import TIME, SourceCue, read_ms
from wordspan.formats.cues import CLOSED_GAP_MS, Cue, held
from wordspan.formats.document import Document, counts_before, to_ms
from wordspan.formats.layout import Layout

INNER_TIME = re.compile(rf"<({TIME})>")


def timestamp(ms: int, decimal_mark: str) -> str:
    minutes, rest_ms = divmod(ms, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest_ms // 1000:02}{decimal_mark}{ms % 1000:03}"


def retime(source: str, cues: Sequence[SourceCue], document: Document, layout: Layout) -> str:
    parts, done, mark = [], 0, "." if source.startswith("WEBVTT") else ","
    for cue, (start_ms, end_ms) in zip(cues, _spans_ms(cues, document, layout), strict=True):
        timing = f"{timestamp(start_ms, mark)} --> {timestamp(end_ms, mark)}"
        rest = INNER_TIME.split(source[cue.timing.end(2) : cue.stop])
        inner_ms = (read_ms(time) + start_ms - read_ms(cue.timing[1]) for time in rest[1::2])
        rest[1::2] = [f"<{timestamp(min(max(ms, start_ms), end_ms), '.')}>" for ms in inner_ms]
        parts += [source[done : cue.timing.start(1)], timing, *rest]
        done = cue.stop
    return "".join(parts) + source[done:] + "\n"


def _spans_ms(
    cues: Sequence[SourceCue], document: Document, layout: Layout
) -> Iterator[tuple[int, int]]:
    """A cue in which nothing was heard, such as "[door slams]", moves as its neighbours do."""
    old = np.array([[read_ms(cue.timing[1]), read_ms(cue.timing[2])] for cue in cues])
    heard, new = dict(_heard(cues, document)), old.copy()
    if indices := list(heard):
        spans = [(cue.start_ms, cue.end_ms) for cue in held([*heard.values()], document, layout)]
        shifts = np.interp(range(len(cues)), indices, np.array(spans)[:, 0] - old[indices, 0])
        new = np.maximum(old + shifts[:, None].astype(int), 0)
        new[indices] = spans
    spoken_ms = np.zeros(len(cues), int)
    spoken_ms[indices] = [cue.end_ms + to_ms(document.offset_s) for cue in heard.values()]
    is_unheard = spoken_ms == 0
    new += (np.maximum(np.maximum.accumulate(spoken_ms) - new[:, 0], 0) * is_unheard)[:, None]
    starts = np.minimum.accumulate(new[::-1, 0])[::-1]
    room_ms = np.append(starts[1:] - CLOSED_GAP_MS, new[-1, 1])
    ends = np.where(room_ms > starts, np.minimum(new[:, 1], room_ms), new[:, 1])
    ends = np.maximum(ends, np.where(is_unheard, 0, np.minimum(spoken_ms, new[:, 1])))
    return zip(starts.tolist(), np.maximum(ends, starts + 1).tolist(), strict=True)


def _heard(cues: Sequence[SourceCue], document: Document) -> Iterator[tuple[int, Cue]]:
    start = 0
    for index, stop in enumerate(counts_before(document.words, (cue.text for cue in cues))):
        own, start = document.words[start : stop or start], stop or start
        if any(word.confidence for word in own):
            # A word that was misheard has its span. A dash or a note has only a place.
            spoken = [word for word in own if word.confidence or any(map(str.isalnum, word.word))]
            span_ms = to_ms(spoken[0].start), to_ms(spoken[-1].end)
            yield index, Cue([[Unit(own, cues[index].text, "", *span_ms, 0, False)]], *span_ms)
