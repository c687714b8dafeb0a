"""Finding a user's phrases among words, whatever their case, accents and punctuation."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wordspan.text.characters import is_unspaced
from wordspan.text.fillers import FILLERS

# Latin, Greek and Cyrillic accents, and the vowels that Hebrew and Arabic may leave out.
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
POSSESSIVE = re.compile(r"['’ʼ]s\W*$", re.IGNORECASE)
NEGATION, PLURAL_POSSESSIVE = re.compile(r"(?<=n)['’ʼ](?=t\b)"), re.compile(r"s['’ʼ]\W*$")
FILLER = re.compile("|".join(FILLERS.values()), re.IGNORECASE)
MAX_FILLERS = 4  # In a row, within a phrase.


@dataclass(frozen=True, slots=True)
class Match:
    phrase: int
    start: int
    stop: int
    """All three are indices."""


def parts(word: str) -> list[str]:
    """Between which a name may start or end: "O'Neil-Ruiz's" has four, and "don't" one."""
    plain = ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(PLAIN_LETTERS)
    plain = PLURAL_POSSESSIVE.sub(" s", NEGATION.sub("", plain))
    if plain.isascii():
        return re.findall("[a-z0-9]+", plain)
    return "".join(map(_spaced, plain)).split()


def _spaced(char: str) -> str:
    kind = unicodedata.category(char)
    if kind == "Cf":
        return ""
    if kind[0] not in "LMN" or char == "ʼ":
        return " "
    return f" {char} " if is_unspaced(char) else char


def spelling(phrase: str) -> str:
    return "".join(parts(POSSESSIVE.sub("", phrase)))


class Matcher:
    """Spaces don't count either, so "Mary Ann" is also found as "Maryann"."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._phrases: dict[str, list[int]] = {}
        for index, phrase in enumerate(phrases):
            self._phrases.setdefault(spelling(phrase), []).append(index)
        self._starts = {key[:end] for key in self._phrases for end in range(1, len(key))}

    def find(self, words: Sequence[str]) -> list[Match]:
        """In order. A phrase counts once for each word in which it starts."""
        flat = [(part, index) for index, word in enumerate(words) for part in parts(word)]
        found = {
            (phrase, flat[first][1]): last + 1
            for first in range(len(flat))
            for letters, last in self._spellings(flat, first)
            for phrase in self._phrases.get(letters, ())
        }
        return [Match(phrase, start, stop) for (phrase, start), stop in found.items()]

    def _spellings(self, flat: Sequence[tuple[str, int]], first: int) -> Iterator[tuple[str, int]]:
        """What the parts from `first` on spell, with or without fillers, and its last word."""
        open_spellings = {"": MAX_FILLERS}
        for position in range(first, len(flat)):
            part, index = flat[position]
            longer = [letters + part for letters in open_spellings]
            yield from ((letters, index) for letters in longer)
            is_skipped = position > first and FILLER.fullmatch(part)
            skipping = open_spellings.items() if is_skipped else ()
            open_spellings = {letters: left + 1 for letters, left in skipping if left < MAX_FILLERS}
            open_spellings |= {letters: 0 for letters in longer if letters in self._starts}
            if not open_spellings:
                return
