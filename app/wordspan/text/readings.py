"""The ways in which a written word may be spoken: "$20" as "twenty dollars"."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import combinations, islice, product
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

MAX_READINGS = 8
MAX_DIGITS = 15
MIN_GROUPED_DIGITS, MAX_GROUPED_DIGITS, MAX_GROUP_DIGITS = 3, 24, 3
MAX_WHOLE_DIGITS = 4  # A longer number is said whole only when it is the whole word.
REPEATS = ("", "double ", "triple ")
YEARS = range(1100, 2100)
SIGNS = "&%+=@°$€£¥"
SIGN_NAMES = {
    "en": "and,percent,plus,equals,at,degrees,dollars,euros,pounds,yen",
    "fr": "et,pour cent,plus,égale,arobase,degrés,dollars,euros,livres,yens",
    "de": "und,Prozent,plus,gleich,at,Grad,Dollar,Euro,Pfund,Yen",
    "es": "y,por ciento,más,igual,arroba,grados,dólares,euros,libras,yenes",
    "pt": "e,por cento,mais,igual,arroba,graus,dólares,euros,libras,ienes",
    "it": "e,per cento,più,uguale,chiocciola,gradi,dollari,euro,sterline,yen",
    "ja": "アンド,パーセント,プラス,イコール,アット,度,ドル,ユーロ,ポンド,円",
}
# CLDR's names for the ways to say a number, the commonest first. No language has them all.
CARDINALS = ("numbering", "cardinal", "cardinal-verbose", "cardinal-masculine", "cardinal-feminine")
ORDINALS = ("ordinal", "ordinal-masculine", "ordinal-feminine")
NUMBER = r"\d{1,3}(?:[.,]\d{3})+(?!\d)|\d+(?:[.,]\d+)?"
PARTS = re.compile(
    rf"(?P<currency>[$€£¥])?(?P<number>{NUMBER})(?P<ordinal>(?:st|nd|rd|th|er|re|e|ème|º|ª)\b)?"
    rf"|(?P<sign>[{SIGNS}])|[^\d{SIGNS}]+",
    re.IGNORECASE,
)


def readings(word: str, language: str) -> list[str]:
    """The word as it is written, and then with its numerals and signs spelled out."""
    parts = [_ways(part, language) for part in PARTS.finditer(word)]
    spoken = ("".join(ways).strip() for ways in product(*parts))
    return list(dict.fromkeys([word, *islice(spoken, MAX_READINGS - 1)]))


def spoken_parts(word: str, language: str) -> list[tuple[int, int, str]]:
    """How a word with numerals may be said, part by part: `(from, to, reading)` between positions.

    People say a postcode or a phone number digit by digit or in groups, and mix the two. Such
    readings multiply, so they are a graph and no list. The word runs from 0 to the last position.
    """
    if not MIN_GROUPED_DIGITS <= sum(map(str.isdigit, word)) <= MAX_GROUPED_DIGITS:
        return []
    edges, start = list[tuple[int, int, str]](), 0
    for part in PARTS.finditer(word):
        if not part["sign"] and not any(map(str.isalnum, part[0])):
            continue
        is_plain = part["number"] and not part["currency"] and not part["ordinal"]
        digits = re.sub(r"\D", "", part[0]) if is_plain else ""
        if len(digits) <= MAX_WHOLE_DIGITS:
            edges += [(start, start + (len(digits) or 1), way) for way in _ways(part, language)]
        for first, last in combinations(range(len(digits) + 1), 2):
            if last - first <= MAX_GROUP_DIGITS:
                edges += [
                    (start + first, start + last, w) for w in _group(digits[first:last], language)
                ]
        start += len(digits) or 1
    return edges


@lru_cache(maxsize=4096)
def _group(digits: str, language: str) -> list[str]:
    ways = [digits]
    if len(digits) == 1 or int(digits[0]):
        ways += _spell_out(int(digits), CARDINALS, language)
    if language == "en" and len(set(digits)) == 1 and len(digits) <= len(REPEATS):
        names = [digit_names(language)[int(digits[0])], *["oh"] * (int(digits) == 0)]
        ways += [REPEATS[len(digits) - 1] + name for name in names]
    return ways


def _ways(part: re.Match[str], language: str) -> list[str]:
    if part["sign"]:
        return [f" {_name(part['sign'], language)} ", part[0]]
    if not part["number"]:
        return [part[0]]
    unit = _name(part["currency"], language) if part["currency"] else ""
    numbers = _numbers(part["number"], bool(part["ordinal"]), language)
    as_digits = part["number"] + (part["ordinal"] or "")
    return [f" {number} {unit} " for number in dict.fromkeys([*numbers, as_digits])]


def _name(sign: str, language: str) -> str:
    names = SIGN_NAMES.get(language)
    return names.split(",")[SIGNS.index(sign)] if names else sign


def _numbers(numeral: str, is_ordinal: bool, language: str) -> Iterator[str]:
    whole, *rest = re.split("[.,]", numeral)
    if len(digits := "".join([whole, *rest])) > MAX_DIGITS:
        return
    if is_ordinal:
        yield from _spell_out(int(digits), ORDINALS, language)
    elif rest:
        if all(len(group) == 3 for group in rest):
            yield from _spell_out(int(digits), CARDINALS, language)
        if len(rest) == 1:
            yield from _spell_out(f"{whole}.{rest[0]}", CARDINALS[:2], language)
    else:
        if int(digits) in YEARS:
            yield from _spell_out(int(digits), ("numbering-year",), language)
        yield from _spell_out(int(digits), CARDINALS, language)
        if names := digit_names(language):
            yield " ".join(names[int(digit)] for digit in digits)


@cache
def digit_names(language: str) -> list[str]:
    return [name for digit in range(10) for name in _spell_out(digit, CARDINALS[:1], language)]


def _spell_out(number: int | str, ways: tuple[str, ...], language: str) -> Iterator[str]:
    from unicode_rbnf.engine import RbnfError

    engine = _engine(language)
    for ruleset in (f"spellout-{way}" for way in ways):
        if engine and ruleset in engine.rulesets:
            try:
                yield engine.format_number(number, ruleset_names=[ruleset]).text
            except RbnfError:  # The rules of some languages end at a certain size.
                continue


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    is_known = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if is_known else None
