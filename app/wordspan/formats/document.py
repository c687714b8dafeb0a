"""As much of a transcript as a writer needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from wordspan.text.characters import join, visible
from wordspan.words.records import Word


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

    @property
    def channels(self) -> list[list[Word]]:
        return by_channel(self.words)

    @property
    def running_text(self) -> str:
        return self.text if spells(self.words, self.text) else join(w.word for w in self.words)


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


def text_of(words: Iterable[Word]) -> str:
    return visible(join(word.word for word in words))


def to_ms(seconds: float) -> int:
    return round(seconds * 1000)
