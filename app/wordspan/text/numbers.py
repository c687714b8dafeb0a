"""Finding the numbers that are spelled out among words, and their digits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from text_to_num import find_numbers

from wordspan.text.characters import strip_punctuation

NUMBER_LANGUAGES = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
MIN_STRING_DIGITS, CENTURIES = 3, range(15, 21)
SCALES = ("hundred", "thousand", "million", "billion")
ALSO_WORDS = ("neuf", "sei", "acht")  # They also mean "new", "you are" and "heed".


@dataclass(frozen=True)
class Number:
    start: int
    stop: int
    """Among the words."""
    digits: str


@dataclass(frozen=True)
class _Spoken:
    """A word, as text2num takes it."""

    stem: str
    is_apart: bool
    """From the word before it."""

    def text(self) -> str:
        return self.stem

    def nt_separated(self, previous: object) -> bool:
        return self.is_apart

    def not_a_number_part(self) -> bool:
        return False


def spelled_numbers(words: Sequence[str], breaks: Sequence[bool], language: str) -> list[Number]:
    """Those that people would write in digits. No number runs on into a word that has a break."""
    numbers: list[Number] = []
    for run in _runs(_spoken(words, breaks, language), language):
        is_year = language == "en" and _is_year(run)
        if len(run) > 1 and (is_year or _is_string(run)):
            digits = "".join(number.digits for number in run)
            numbers.append(Number(run[0].start, run[-1].stop, digits))
        else:
            numbers += run
    return numbers


def _spoken(words: Sequence[str], breaks: Sequence[bool], language: str) -> list[_Spoken]:
    stems = [strip_punctuation(word).lower() for word in words]
    spoken: list[_Spoken] = []
    for index, (word, stem) in enumerate(zip(words, stems, strict=True)):
        is_apart = not index or breaks[index] or not (words[index - 1][-1] + word[0]).isalnum()
        if language == "en":
            following = "".join(stems[index + 1 : index + 2])
            if stem == "a" and word[-1].isalpha() and following in SCALES:
                stem = "one"
            elif stem == "oh" and not is_apart and find_numbers([spoken[-1]], language, 0):
                stem = "zero"
        spoken.append(_Spoken(stem, is_apart))
    return spoken


def _runs(spoken: Sequence[_Spoken], language: str) -> Iterator[list[Number]]:
    """Of numbers that follow each other directly."""
    found = [Number(n.start, n.end, n.text) for n in find_numbers(spoken, language, 0)]
    starts = {number.start for number in found}
    stops = {number.stop for number in found}
    run: list[Number] = []
    for number in found:
        if number.start not in stops or spoken[number.start].is_apart:
            yield run
            run = []
        is_lone = number.start not in stops and number.stop not in starts
        if number.stop - number.start > 1 or not _stays(number, spoken, is_lone):
            run.append(number)
    yield run


def _stays(number: Number, spoken: Sequence[_Spoken], is_lone: bool) -> bool:
    """Of one word: "one of them", "a second" and "a few hundred" are no figures."""
    stem, digits = spoken[number.start].stem, number.digits
    is_small_ordinal = bool(re.fullmatch(r"\d\D+", digits))
    is_scale = stem in SCALES or digits.endswith("000000")
    return is_scale or (is_lone and (digits == "1" or is_small_ordinal or stem in ALSO_WORDS))


def _is_string(run: Sequence[Number]) -> bool:
    """Said digit by digit, as a postcode is."""
    is_single = all(re.fullmatch(r"0*\d", number.digits) for number in run)
    return is_single and sum(len(number.digits) for number in run) >= MIN_STRING_DIGITS


def _is_year(run: Sequence[Number]) -> bool:
    is_pair = len(run) == 2 and all(re.fullmatch(r"\d\d", number.digits) for number in run)
    return is_pair and int(run[0].digits) in CENTURIES
