"""Finding the numbers that are spelled out among words, and their digits.

Numbers that follow each other are mostly a guess at a range ("two three times"), a count, or a
time. They are joined only where they can hardly be anything but one, and else stay as words.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from text_to_num import find_numbers

from wordspan.text.characters import strip_punctuation
from wordspan.text.function_words import CONJUNCTIONS, LEADING_WORDS, MONTHS

NUMBER_LANGUAGES = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
SCALES = ("hundred", "thousand", "million", "billion")
ALSO_WORDS = ("neuf", "sei", "acht")  # They also mean "new", "you are" and "heed".
# After these, a hundred or a thousand is no figure: "a few hundred", "dix pour cent".
BEFORE_ROUGH = re.compile(
    "a|few|several|many|some|couple|paar|einige|mehrere|viele|enkele|pour|quelques|plusieurs"
    "|por|per|unos|varios|uns|vários|grazie|par|flere"
)
THANKS = ("grazie", "gracias", "mercis", "dank", "tak")
BETWEEN = ("between", "zwischen", "tussen", "entre", "tra", "fra", "mellem")
AND = frozenset(("and", "und", "en", "et", "y", "e", "og"))
RANGE_LINKS = AND | {"to", "or", "bis", "oder", "tot", "of", "à", "ou", "a", "o", "til", "eller"}
FRACTION = re.compile(r"(third|quarter|\w+th)s")

# Years are read in pairs in English alone.
CENTURIES, RECENT_CENTURIES, THIS_DECADE = range(15, 21), (19, 20), range(2020, 2030)
BEFORE_YEARS = MONTHS | {"in", "since", "until", "till", "year", "of", "circa"}
BEFORE_ORDINALS = MONTHS | {"the", "my", "your", "his", "her", "its", "our", "their"}
BEFORE_PRICES = ("at", "cost", "costs", "pay", "paid", "charge", "only", "just")  # And times.
UNITS = re.compile(
    r"(second|minute|hour|day|week|month|year|time|dollar|pound|euro|cent|buck|mile|metre|meter"
    r"|kilo|degree|percent|people)s?"
)
AFTER_DATES = "i we you he she it they there then is was will has had"
UNCOUNTED = LEADING_WORDS["en"] | CONJUNCTIONS["en"] | frozenset(AFTER_DATES.split())
RATES = ("a", "an", "per")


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
    is_plural: bool
    """As "thousands" and "twos" are."""

    def text(self) -> str:
        return self.stem

    def nt_separated(self, previous: object) -> bool:
        return self.is_apart

    def not_a_number_part(self) -> bool:
        return self.is_plural


def spelled_numbers(words: Sequence[str], breaks: Sequence[bool], language: str) -> list[Number]:
    """Those that people would write in digits. No number runs on into a word that has a break."""
    spoken = _spoken(words, breaks, language)
    found = [Number(n.start, n.end, n.text) for n in find_numbers(spoken, language, 0)]
    numbers: list[Number] = []
    for row in _side_by_side(_without_shared_scales(found, spoken)):
        if len(row) == 1 and _is_better_spelled(row[0], spoken):
            continue
        written = [_as_one(run, spoken, language) for run in _runs(row, spoken)]
        if all(written):  # Or else none, lest "two, three four" become "2, three four".
            numbers += filter(None, written)
    return numbers


def _spoken(words: Sequence[str], breaks: Sequence[bool], language: str) -> list[_Spoken]:
    stems = [strip_punctuation(word).lower() for word in words]
    spoken: list[_Spoken] = []
    for index, (word, stem) in enumerate(zip(words, stems, strict=True)):
        is_apart = not index or breaks[index] or not (words[index - 1][-1] + word[0]).isalnum()
        if language == "en":
            following = "".join(stems[index + 1 : index + 2])
            is_whole = not index or stems[index - 1] not in ("half", "of")
            if stem == "a" and word[-1].isalpha() and following in SCALES and is_whole:
                stem = "one"
            elif stem == "oh" and not is_apart and find_numbers([spoken[-1]], language, 0):
                stem = "zero"
        spoken.append(_Spoken(stem, is_apart, is_plural=language == "en" and stem.endswith("s")))
    return spoken


def _without_shared_scales(numbers: Sequence[Number], spoken: Sequence[_Spoken]) -> list[Number]:
    """In "five to ten million", the first number is no 5."""
    shared = set()
    for low, high in pairwise(numbers):
        is_linked = high.start == low.stop + 1 and spoken[low.stop].stem in RANGE_LINKS
        has_scale = high.digits.endswith("00") and len(high.digits) >= len(low.digits) + 2
        if is_linked and has_scale:
            shared |= {low, high}
    return [number for number in numbers if number not in shared]


def _side_by_side(numbers: Sequence[Number]) -> list[list[Number]]:
    """Rows of numbers with no other word between them."""
    rows: list[list[Number]] = []
    for number in numbers:
        if not rows or rows[-1][-1].stop != number.start:
            rows.append([])
        rows[-1].append(number)
    return rows


def _runs(row: Sequence[Number], spoken: Sequence[_Spoken]) -> list[list[Number]]:
    """A row, cut at each mark and pause."""
    runs: list[list[Number]] = []
    for number in row:
        if not runs or spoken[number.start].is_apart:
            runs.append([])
        runs[-1].append(number)
    return runs


def _is_better_spelled(number: Number, spoken: Sequence[_Spoken]) -> bool:
    """Of a lone number. "One of them" and "a second" are no figures."""
    if number.stop - number.start > 1:
        return False
    is_small_ordinal = bool(re.fullmatch(r"\d\D+", number.digits))
    return number.digits == "1" or is_small_ordinal or spoken[number.start].stem in ALSO_WORDS


def _as_one(run: Sequence[Number], spoken: Sequence[_Spoken], language: str) -> Number | None:
    """`None` where the words should stay."""
    first, last = run[0], run[-1]
    before = "" if spoken[first.start].is_apart else spoken[first.start - 1].stem
    is_last = last.stop == len(spoken) or spoken[last.stop].is_apart
    after = "" if is_last else spoken[last.stop].stem
    if len(run) == 1:
        stems = [word.stem for word in spoken[first.start : first.stop]]
        is_one = _is_figure(stems, first.digits, before, after)
    else:
        is_one = _is_string(run) or (language == "en" and _is_year(run, before, after))
    return Number(first.start, last.stop, "".join(n.digits for n in run)) if is_one else None


def _is_figure(stems: Sequence[str], digits: str, before: str, after: str) -> bool:
    """Neither "a few hundred" nor "a thirty second delay" is."""
    is_power = bool(re.fullmatch(r"100+", digits))
    if is_power and stems[0] != "one" and (BEFORE_ROUGH.fullmatch(before) or after in THANKS):
        return False
    if FRACTION.fullmatch(after) or (before in BETWEEN and AND.intersection(stems)):
        return False
    if len(stems) == 1:
        return stems[0] not in SCALES and not digits.endswith("000000")
    if stems[-1] == "second" or digits.endswith("00th"):
        return before in BEFORE_ORDINALS and (stems[-1] != "second" or _counts_nothing(after))
    return True


def _is_string(run: Sequence[Number]) -> bool:
    """Said digit by digit, as a postcode is. The fewer they are, the odder their order must be."""
    if not all(re.fullmatch(r"0*\d", number.digits) for number in run):
        return False
    digits = [int(digit) for number in run for digit in number.digits]
    steps = [later - earlier for earlier, later in pairwise(digits)]
    if re.fullmatch(r"(12(34?)?){2,}", "".join(map(str, digits))):  # Testing a microphone.
        return False
    goes_up_and_down = min(steps) < 0 < max(steps)
    if len(digits) <= 3:
        return goes_up_and_down and 0 in digits
    if len(digits) == 4:
        return goes_up_and_down or digits.count(0) > 1
    is_counting = len(set(steps)) == 1 or set(steps) in ({0, 1}, {0, -1})
    return not is_counting


def _is_year(run: Sequence[Number], before: str, after: str) -> bool:
    if len(run) != 2 or not all(re.fullmatch(r"\d\d", number.digits) for number in run):
        return False
    century, rest = (int(number.digits) for number in run)
    if century not in CENTURIES or UNITS.fullmatch(after) or before in BEFORE_PRICES:
        return False
    is_expected = before in BEFORE_YEARS
    is_near = century <= rest <= 2 * century
    if is_near and (rest - century <= 2 or rest % 5 == 0):  # As a guess at a range is.
        is_recent = 100 * century + rest in THIS_DECADE and after not in RATES
        return (is_expected or is_recent) and after != "of" and _counts_nothing(after)
    is_count = is_near and after.endswith("s") and not _counts_nothing(after)
    if is_count and before not in BEFORE_ORDINALS:
        return is_expected
    return is_expected or century in RECENT_CENTURIES


def _counts_nothing(after: str) -> bool:
    return not after or after in UNCOUNTED
