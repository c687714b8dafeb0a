"""The reference, or text to be aligned: its words as typed, and how each may be spoken."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count
from unicodedata import category

from wordspan.text.characters import is_unspaced, opens
from wordspan.text.readings import readings, spoken_parts
from wordspan.text.sentences import ends_sentence
from wordspan.text.spelling import SIGNS, fold, is_spoken

MAX_WORD_CHARS = 100  # Anything longer, such as a link, is not read out as it is written.
MAX_LETTERS = 200
MAX_NUMBERS = 5000  # Different ones that are spelled out, which takes milliseconds for each.
# Or an ellipsis, between two words. Not the hyphen of "well-known", nor the dash of "1914–18".
AFTER_DASH = re.compile(r"(?<=[\w,.!?'\"’”)])(?:[—―…]{1,3}|-{2,3}|\.{3}|–(?!\d))(?=[(“‘\"']?\w)")
UNSPACED_LANGUAGES = ("ja", "zh")
WITHOUT_SIGNS = str.maketrans("", "", SIGNS)
TITLES = {"mr": "mister", "mrs": "missus", "dr": "doctor", "st": "saint"}
OTHER_FORM = {a.encode(): b for pair in TITLES.items() for a, b in (pair, pair[::-1])}


@dataclass(frozen=True, slots=True)
class ReferenceWord:
    text: str
    spellings: tuple[bytes, ...]
    """The first is the word as typed. Punctuation that stands alone has none."""
    language: str | None = None
    """In which its numerals are read."""

    @property
    def parts(self) -> tuple[tuple[int, int, bytes], ...]:
        """More ways to say a long number: the letters from one position in it to another."""
        return _parts(self.text, self.language) if self.spellings and self.language else ()

    @property
    def all_letters(self) -> tuple[bytes, ...]:
        return (*self.spellings, *(letters for _, _, letters in self.parts))

    @property
    def ends_sentence(self) -> bool:
        return ends_sentence(self.text)


def typed_words(text: str, language: str) -> Iterable[str]:
    """Where a language has spaces, they and dashes alone part its words, in whatever script."""
    text = AFTER_DASH.sub("\\g<0> ", text)
    return split_words(text) if language in UNSPACED_LANGUAGES else text.split()


def split_words(text: str) -> Iterator[str]:
    """At spaces. In Japanese and Chinese each character is a word, with its punctuation."""
    for run in text.split():
        start, last_spoken = 0, ""
        for index, char in enumerate("" if run.isascii() else run):
            could_start = (is_spoken(char) and category(char)[0] != "M") or opens(char)
            if could_start and last_spoken and (is_unspaced(last_spoken) or is_unspaced(char)):
                yield run[start:index]
                start, last_spoken = index, ""
            if is_spoken(char) and category(char)[0] != "M":
                last_spoken = char
        yield run[start:]


def reference_words(words: Iterable[str], language: str) -> list[ReferenceWord]:
    numbers = count()

    @cache
    def once(word: str) -> ReferenceWord:
        is_spelled_out = not any(map(str.isdigit, word)) or next(numbers) < MAX_NUMBERS
        spoken_in = language if is_spelled_out else None
        return ReferenceWord(word, spellings(word, spoken_in or ""), spoken_in)

    return list(map(once, words))


@lru_cache(maxsize=1024)  # They are too many to keep for every number of a long text.
def _parts(word: str, language: str) -> tuple[tuple[int, int, bytes], ...]:
    parts = ((start, end, fold(way)) for start, end, way in spoken_parts(word, language))
    return tuple(dict.fromkeys(part for part in parts if part[2]))


def spellings(word: str, language: str) -> tuple[bytes, ...]:
    if len(word) > MAX_WORD_CHARS:
        return ()
    ways = [*readings(word, language), word.translate(WITHOUT_SIGNS)]
    if language == "en":
        ways.append(OTHER_FORM.get(fold(word), ""))
    return tuple(dict.fromkeys(w for w in map(fold, ways) if 0 < len(w) <= MAX_LETTERS))
