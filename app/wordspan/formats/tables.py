"""The formats that are no subtitles. Their times are the audio's own, with no offset."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from wordspan.formats.document import Document, text_of, to_ms
from wordspan.text.characters import visible
from wordspan.words.records import Word

FORMULA_STARTS = tuple("=+-@")
TURN_PAUSE_S = 0.5


def to_text(document: Document) -> str:
    if not any(word.speaker for word in document.words):
        return visible(document.running_text) + "\n"
    turns = groupby(document.words, lambda word: word.speaker)
    return "\n".join(f"{label(speaker)}{text_of(words)}\n" for speaker, words in turns)


def label(speaker: str | None) -> str:
    return f"{visible(speaker)}: " if speaker else ""


def to_tsv(document: Document) -> str:
    """A row for each word. An apostrophe keeps a spreadsheet from running a cell as a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return "'" * value.startswith(FORMULA_STARTS) + visible(value)
        return value

    words, file = document.words, io.StringIO()
    added = [n for n in ("speaker", "channel") if any(getattr(w, n) is not None for w in words)]
    columns = ["start", "end", "word", "confidence", *added]
    rows = ([cell(getattr(word, name)) for name in columns] for word in words)
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    return file.getvalue()


def to_audacity(document: Document) -> str:
    """A label for each word."""
    words = sorted(document.words, key=lambda word: word.start)
    return "".join(f"{w.start:.6f}\t{w.end:.6f}\t{visible(w.word)}\n" for w in words)


def to_rttm(document: Document) -> str:
    """A line for each turn. Where no speakers are known, all are `speech`."""
    turns = [turn for words in document.channels for turn in _turns(words)]
    lines = []
    for turn in sorted(turns, key=lambda turn: turn[0].start):
        first, duration_s = turn[0], max(word.end for word in turn) - turn[0].start
        place = f"{_field(document.name)} {(first.channel or 0) + 1} {first.start:.3f}"
        speaker = _field(first.speaker or "speech")
        lines.append(f"SPEAKER {place} {duration_s:.3f} <NA> <NA> {speaker} <NA> <NA>\n")
    return "".join(lines)


def _field(text: str) -> str:
    return re.sub(r'[\s"]', "_", visible(text).encode(errors="replace").decode())


def _turns(words: Sequence[Word]) -> Iterator[list[Word]]:
    turn: list[Word] = []
    for word in words:
        if turn and (word.speaker != turn[-1].speaker or word.start - turn[-1].end >= TURN_PAUSE_S):
            yield turn
            turn = []
        turn.append(word)
    yield turn


def to_textgrid(document: Document) -> str:
    """For Praat: each channel has a tier of words, one of segments, and perhaps one of speakers."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    tiers, every_run = {}, document.segments
    for words in document.channels or [[]]:
        suffix = f" {words[0].channel}" if len(words) < len(document.words) else ""
        runs = [run for run in every_run if run[0].channel == words[0].channel]
        tiers[f"words{suffix}"] = _intervals([([word], visible(word.word)) for word in words])
        tiers[f"segments{suffix}"] = _intervals([(run, text_of(run)) for run in runs])
        if any(word.speaker for word in words):
            turns = [(turn, visible(turn[0].speaker or "")) for turn in _turns(words)]
            tiers[f"speakers{suffix}"] = _intervals(turns)
    ends_s = [intervals[-1][1] for intervals in tiers.values() if intervals]
    extent: dict[str, Any] = {"xmin": 0, "xmax": max([document.duration_s or 0.001, *ends_s])}
    listed = [{"class": "IntervalTier", "name": n, "entries": e} | extent for n, e in tiers.items()]
    return str(getTextgridAsStr(extent | {"tiers": listed}, "long_textgrid", True))


def _intervals(runs: Sequence[tuple[Sequence[Word], str]]) -> list[tuple[float, float, str]]:
    """In a tier, none may be empty or overlap another."""
    intervals, end_ms = [], 0
    for index, (words, text) in enumerate(runs, 1):
        start_ms, last_ms = max(to_ms(words[0].start), end_ms), to_ms(words[-1].end)
        next_ms = to_ms(runs[index][0][0].start) if index < len(runs) else last_ms
        end_ms = max(min(last_ms, next_ms), start_ms + 1)
        intervals.append((start_ms / 1000, end_ms / 1000, text))
    return intervals
