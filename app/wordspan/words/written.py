"""Text as people write it: numbers in digits, and no fillers. Each function takes one segment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from text_to_num import find_numbers

from wordspan.text.characters import strip_punctuation
from wordspan.words.edits import with_initial
from wordspan.words.segments import ends_sentence
from wordspan.words.word import TimedWord

NUMBER_LANGUAGES = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
NUMBER_PAUSE_S = 0.7
MIN_STRING_DIGITS, CENTURIES = 3, range(15, 21)
SCALES = ("hundred", "thousand", "million", "billion")
ALSO_WORDS = ("neuf", "sei", "acht")  # They also mean "new", "you are" and "heed".
# By language, as "um" and "er" are words in German.
FILLERS = {
    "de": r"ä+h*m*|öh+m*|ehm|hm+|mm+h*",
    "en": r"u+h+m*|u+m+|erm?|eh|ah|hm+|mmm+",
    "es": r"eh+m*|em+|mmm+|hm+",
    "fr": r"h?eu+h+|heu|hum|hm+|mmm+",
    "it": r"eh+m*|uhm|mmm+|hm+",
    "nl": r"[eu]+h+m*|hm+|mmm+",
    "pt": r"hum|hã|ãh|ahn|hm+|mmm+",
}


def without_fillers(words: Sequence[TimedWord], language: str) -> list[TimedWord]:
    """A filler's capital goes to the next word, and its full stop to the one before."""
    kept, needs_capital = list[TimedWord](), False
    for word in words:
        stem = strip_punctuation(word.text)
        is_acronym = len(stem) > 1 and stem.isupper()
        if is_acronym or not re.fullmatch(FILLERS[language], stem.lower()):
            raises = needs_capital and word.text.islower()
            kept.append(with_initial(word, upper=True) if raises else word)
            needs_capital = False
        elif not kept:
            needs_capital |= stem.istitle()
        elif ends_sentence(word.text) and not ends_sentence(kept[-1].text):
            mark = word.text.rpartition(stem)[2]
            kept[-1] = replace(kept[-1], text=kept[-1].text.rstrip(",;:") + mark)
    return kept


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


@dataclass(frozen=True)
class _Number:
    start: int
    stop: int
    """Among the words."""
    digits: str


def with_digits(words: Sequence[TimedWord], language: str) -> list[TimedWord]:
    """The new word spans those that it replaces."""
    written = list(words)
    for number in reversed(list(_numbers(_spoken(words, language), language))):
        first, last = words[number.start], words[number.stop - 1]
        opening = first.text.partition(strip_punctuation(first.text))[0]
        text = opening + number.digits + last.text.rpartition(strip_punctuation(last.text))[2]
        tokens = tuple(token for word in words[number.start : number.stop] for token in word.tokens)
        written[number.start : number.stop] = [
            replace(first, text=text, end=last.end, tokens=tokens)
        ]
    return written


def _spoken(words: Sequence[TimedWord], language: str) -> list[_Spoken]:
    stems = [strip_punctuation(word.text).lower() for word in words]
    spoken: list[_Spoken] = []
    for index, (word, stem) in enumerate(zip(words, stems, strict=True)):
        before = words[index - 1]
        is_paused = word.start - before.end > NUMBER_PAUSE_S * word.sample_rate
        is_apart = not index or is_paused or not (before.text[-1] + word.text[0]).isalnum()
        if language == "en" and word.text[-1].isalpha():
            following = "".join(stems[index + 1 : index + 2])
            stem = "one" if stem == "a" and following in SCALES else stem
        if language == "en" and stem == "oh" and not is_apart:
            stem = "zero" if find_numbers([spoken[-1]], language, 0) else stem
        spoken.append(_Spoken(stem, is_apart))
    return spoken


def _numbers(spoken: Sequence[_Spoken], language: str) -> Iterator[_Number]:
    found = [_Number(n.start, n.end, n.text) for n in find_numbers(spoken, language, 0)]
    starts, stops = {number.start for number in found}, {number.stop for number in found}
    runs: list[list[_Number]] = []
    for number in found:
        if number.start not in stops or spoken[number.start].is_apart:
            runs.append([])
        is_lone = number.start not in stops and number.stop not in starts
        if number.stop - number.start > 1 or not _stays(number, spoken, is_lone):
            runs[-1].append(number)
    for run in runs:
        is_one = len(run) > 1 and (_is_string(run) or (language == "en" and _is_year(run)))
        yield from (
            [_Number(run[0].start, run[-1].stop, "".join(n.digits for n in run))] if is_one else run
        )


def _stays(number: _Number, spoken: Sequence[_Spoken], is_lone: bool) -> bool:
    """Of one word: "one of them", "a second" and "a few hundred" are no figures."""
    stem, digits = spoken[number.start].stem, number.digits
    is_small_ordinal = bool(re.fullmatch(r"\d\D+", digits))
    is_scale = stem in SCALES or digits.endswith("000000")
    return is_scale or (is_lone and (digits == "1" or is_small_ordinal or stem in ALSO_WORDS))


def _is_string(run: Sequence[_Number]) -> bool:
    """Said digit by digit, as a postcode is."""
    is_single = all(re.fullmatch(r"0*\d", number.digits) for number in run)
    return is_single and sum(len(number.digits) for number in run) >= MIN_STRING_DIGITS


def _is_year(run: Sequence[_Number]) -> bool:
    is_pair = len(run) == 2 and all(re.fullmatch(r"\d\d", number.digits) for number in run)
    return is_pair and int(run[0].digits) in CENTURIES
