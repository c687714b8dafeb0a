"""A transcript as it is read: a heading, a paragraph for each turn, and the warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from wordspan.formats.document import Document, spaces_before
from wordspan.formats.layout import Layout
from wordspan.text.characters import is_right_to_left, visible
from wordspan.words import segments
from wordspan.words.doubts import WEAK_WORD_CONFIDENCE
from wordspan.words.records import Word

MIN_WORDS, MAX_WORDS = 40, 150  # Of a paragraph in a long turn, unless a sentence is longer.
LONG_PAUSE_S = 5.0
DEFAULT_TITLE, WARNINGS_TITLE = "Transcript", "Warnings"


@dataclass(frozen=True, slots=True)
class Run:
    space: str
    text: str
    is_doubtful: bool


@dataclass(frozen=True)
class Paragraph:
    time: str
    speaker: str | None
    runs: Sequence[Run]

    @property
    def is_right_to_left(self) -> bool:
        return is_right_to_left("".join(run.text for run in self.runs))


def title(layout: Layout) -> str:
    return visible(layout.title or DEFAULT_TITLE)


def facts(document: Document) -> str:
    length_s = document.duration_s or max((word.end for word in document.words), default=0)
    return " · ".join(filter(None, [clock(round(length_s)), visible(document.model)]))


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def paragraphs(document: Document, layout: Layout) -> Iterator[Paragraph]:
    """Their times are a player's, as those of subtitles are."""
    words, spaces, first = document.words, spaces_before(document.words, document.text), 0
    highlights = layout.highlight is not False
    for (speaker, channel), own in groupby(words, lambda word: (word.speaker, word.channel)):
        turn = list(own)
        name = speaker or (None if channel is None else f"Channel {channel}")
        for start, stop in _parts(turn, document.language):
            runs = _runs(turn[start:stop], spaces[first + start : first + stop], highlights)
            time = clock(turn[start].start + document.offset_s)
            yield Paragraph(time, name and visible(name), runs)
        first += len(turn)


def _parts(turn: Sequence[Word], language: str | None) -> Iterator[tuple[int, int]]:
    """A text with no stops at all, as Thai is, has its pauses for sentence ends."""
    ends = segments.sentence_ends(turn, language)
    stops = [i for i in range(1, len(turn)) if ends[i - 1]]
    stops = stops or [
        run.start for run in segments.split(turn, language)[1:] if len(turn) > MAX_WORDS
    ]
    start, passed = 0, list[int]()

    def pause_s(index: int) -> float:
        return turn[index].start - turn[index - 1].end

    for stop in [*stops, len(turn)]:
        while stop - start > MAX_WORDS and passed:
            cut = max(passed, key=lambda i: (i - start >= MIN_WORDS, pause_s(i)))
            yield start, cut
            start, passed = cut, [index for index in passed if index > cut]
        passed.append(stop)
        if stop == len(turn) or pause_s(stop) >= LONG_PAUSE_S:
            yield start, stop
            start, passed = stop, []


def _runs(words: Sequence[Word], spaces: Sequence[str], highlights: bool) -> list[Run]:
    def is_doubtful(pair: tuple[str, Word]) -> bool:
        return highlights and pair[1].confidence < WEAK_WORD_CONFIDENCE

    runs = []
    for doubtful, pairs in groupby(zip(["", *spaces[1:]], words, strict=True), is_doubtful):
        text = visible("".join(space + word.word for space, word in pairs))
        runs.append(Run(" " * text.startswith(" "), text.lstrip(" "), doubtful))
    return runs
