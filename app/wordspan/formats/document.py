"""As much of a transcript as a writer needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from wordspan.text.characters import join, visible
from wordspan.words.records import Word
from wordspan.words.segments import split

MAX_EDITS = 2000  # In characters. Past this, the words are another text than the author's.


@dataclass(frozen=True)
class Document:
    words: Sequence[Word]
    """In order within each channel."""
    text: str = ""
    """It gives the spaces between the words, unless they have been edited."""
    language: str | None = None
    duration_s: float | None = None
    offset_s: float = 0.0
    source_text: str | None = None
    name: str = "audio"
    model: str = ""
    warnings: Sequence[str] = ()
    segment_texts: Sequence[str] = ()

    @property
    def channels(self) -> list[list[Word]]:
        return by_channel(self.words)

    @property
    def segments(self) -> list[list[Word]]:
        """As they were saved, if they still are the words. Otherwise they are found anew."""
        ends = list(counts_before(self.words, filter(squeezed, self.segment_texts)))
        if None in ends or not spells(self.words, "".join(self.segment_texts)):
            runs = (words[run] for words in self.channels for run in split(words, self.language))
            return sorted(runs, key=lambda run: run[0].start)
        own = (self.words[start:end] for start, end in pairwise([0, *ends]))
        return [list(run) for words in own for _, run in groupby(words, _voice)]

    @property
    def running_text(self) -> str:
        return self.text if spells(self.words, self.text) else join(w.word for w in self.words)


def _voice(word: Word) -> tuple[int | None, str | None]:
    return word.channel, word.speaker


def by_channel(words: Iterable[Word]) -> list[list[Word]]:
    channels = defaultdict[int | None, list[Word]](list)
    for word in words:
        channels[word.channel].append(word)
    return list(channels.values())


def spells(words: Iterable[Word], text: str) -> bool:
    """Whether they are that text, spaces aside."""
    return squeezed("".join(word.word for word in words)) == squeezed(text)


def squeezed(text: str) -> str:
    return "".join(text.split())


def counts_before(words: Sequence[Word], parts: Iterable[str]) -> Iterator[int | None]:
    """For each part of a text that the words spell, how many of them it takes to reach its end."""
    ends = accumulate((len(squeezed(word.word)) for word in words), initial=0)
    counts = {end: count for count, end in enumerate(ends)}
    return map(counts.get, accumulate(len(squeezed(part)) for part in parts))


def line_edges(words: Sequence[Word], source_text: str | None) -> set[int]:
    """Those of the author's own lines, which outlast corrections to the words."""
    if not source_text:
        return set()
    lines, spelled = [*map(squeezed, source_text.split("\n"))], [squeezed(w.word) for w in words]
    old, new = "".join(lines), "".join(spelled)
    if (edits := Levenshtein.distance(old, new, score_cutoff=MAX_EDITS)) > min(
        MAX_EDITS, len(old) / 2
    ):
        return set()
    blocks = Levenshtein.opcodes(old, new, score_hint=edits)
    knots = [(0, 0), *((block.src_end, block.dest_end) for block in blocks)]
    line_ends = np.interp(np.cumsum([*map(len, lines)]), *np.transpose(knots))
    word_middles = np.cumsum(lengths := np.array([*map(len, spelled)])) - lengths / 2
    return {0, *np.searchsorted(word_middles, line_ends).tolist()}


def spaces_before(words: Sequence[Word], text: str) -> list[str]:
    """Before each word: as they were typed, if the words are still that text."""
    if not spells(words, text):
        pairs = ((a.word[-1], b.word[0]) for a, b in pairwise(words))
        return ["", *(join(pair)[1:-1] for pair in pairs)]
    spaced = set(counts_before(words, text.split()))
    return [" " * (index in spaced) for index in range(len(words))]


def text_of(words: Iterable[Word]) -> str:
    return visible(join(word.word for word in words))


def to_ms(seconds: float) -> int:
    return round(seconds * 1000)
