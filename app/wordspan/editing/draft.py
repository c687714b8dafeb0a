"""A transcript's words while they are edited, each with its place in the text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from wordspan.formats.cue_file import is_subtitles, read_cues
from wordspan.formats.document import line_edges, spaces_before
from wordspan.formats.transcript import Transcript
from wordspan.words.records import Segment, Word
from wordspan.words.segments import to_segment


@dataclass(frozen=True, slots=True)
class Entry:
    word: Word
    space: str
    """Before it."""
    segment: int
    line: int
    """Of an aligned text, or the cue of aligned subtitles."""


def entries_of(transcript: Transcript) -> list[Entry]:
    placed = [(w, i) for i, segment in enumerate(transcript.segments) for w in segment.words]
    words, source = [word for word, _ in placed], transcript.source_text or ""
    if is_subtitles(source):
        source = "\n".join(" ".join(cue.content.spoken.split()) for cue in read_cues(source).cues)
    spaces, edges = spaces_before(words, transcript.text), line_edges(words, source)
    entries, line = [], 0
    for index, (word, segment) in enumerate(placed):
        line += index in edges
        entries.append(Entry(word, spaces[index], segment, line))
    return entries


def with_entries(transcript: Transcript, entries: Sequence[Entry]) -> Transcript:
    """Of a text that was aligned, only its lines stay. The rest may hold anything."""
    segments = [
        _segment(list(own), transcript.segments[index].language)
        for index, own in groupby(entries, lambda entry: entry.segment)
    ]
    lines = (_text(own) for _, own in groupby(entries, lambda entry: entry.line))
    return replace(
        transcript,
        text=_text(entries),
        words=tuple(entry.word for entry in entries),
        segments=tuple(segments),
        source_text=transcript.source_text and "\n".join(lines),
    )


def _segment(entries: Sequence[Entry], language: str | None) -> Segment:
    return replace(to_segment([entry.word for entry in entries], language), text=_text(entries))


def _text(entries: Iterable[Entry]) -> str:
    return "".join(entry.space + entry.word.word for entry in entries).lstrip(" ")
