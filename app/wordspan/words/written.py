"""Text as people write it: numbers in digits, and no fillers. Each function takes one segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Protocol

from wordspan.text.characters import strip_punctuation
from wordspan.text.fillers import FILLERS, is_filler
from wordspan.text.language_names import language_name
from wordspan.text.numbers import NUMBER_LANGUAGES, spelled_numbers
from wordspan.text.sentences import ends_sentence
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words.edits import with_initial
from wordspan.words.word import TimedWord

NUMBER_PAUSE_S = 0.7  # A longer pause parts two numbers.


class Style(Protocol):
    @property
    def numbers(self) -> str: ...

    @property
    def fillers(self) -> bool: ...


@dataclass
class FillerRemover:
    """Takes a channel's segments in turn. A pause may part a filler from its sentence."""

    _owes_capital: bool = False

    def apply(self, words: Sequence[TimedWord], language: str) -> list[TimedWord]:
        """A filler's capital goes to the next word, and its full stop to the one before."""
        texts = ["", *(word.text for word in words), ""]
        kept: list[TimedWord] = []
        for word, before, after in zip(words, texts, texts[2:], strict=False):
            stem = strip_punctuation(word.text)
            if not is_filler(word.text, language, before, after):
                kept.append(self._with_owed_capital(word))
            elif not kept or ends_sentence(kept[-1].text):
                self._owes_capital |= stem.istitle()
            elif ends_sentence(word.text):
                mark = word.text.rpartition(stem)[2]
                kept[-1] = replace(kept[-1], text=kept[-1].text.rstrip(",;:") + mark)
        return kept

    def _with_owed_capital(self, word: TimedWord) -> TimedWord:
        is_owed, self._owes_capital = self._owes_capital, False
        return with_initial(word, upper=True) if is_owed and word.text.islower() else word


def rewritten(
    words: Sequence[TimedWord], language: str | None, style: Style, fillers: FillerRemover
) -> Sequence[TimedWord]:
    """In a language that has no rules for them, fillers and numbers stay as they are."""
    if not style.fillers and language in FILLERS:
        words = fillers.apply(words, language)
    if style.numbers == "digits" and language in NUMBER_LANGUAGES:
        words = with_digits(words, language)
    return words


def missing_rules(language: str | None, style: Style) -> Iterator[TranscriptWarning]:
    if not style.fillers and language not in FILLERS:
        yield _no_rules(Kind.FILLERS_KEPT, language)
    if style.numbers == "digits" and language not in NUMBER_LANGUAGES:
        yield _no_rules(Kind.NUMBERS_KEPT, language)


def _no_rules(kind: Kind, language: str | None) -> TranscriptWarning:
    name = language_name(language) if language else "an unknown language"
    return TranscriptWarning(kind, facts={"language": name})


def with_digits(words: Sequence[TimedWord], language: str) -> list[TimedWord]:
    pauses_s = [(b.start - a.end) / b.sample_rate for a, b in pairwise(words)]
    breaks = [True, *(pause_s > NUMBER_PAUSE_S for pause_s in pauses_s)]
    written = list(words)
    for number in reversed(spelled_numbers([word.text for word in words], breaks, language)):
        run = slice(number.start, number.stop)
        written[run] = [_as_numeral(words[run], number.digits)]
    return written


def _as_numeral(words: Sequence[TimedWord], digits: str) -> TimedWord:
    """It spans the words that it replaces, and keeps the marks around them."""
    first, last = words[0], words[-1]
    opening = first.text.partition(strip_punctuation(first.text))[0]
    closing = last.text.rpartition(strip_punctuation(last.text))[2]
    tokens = tuple(chain.from_iterable(word.tokens for word in words))
    return replace(first, text=opening + digits + closing, end=last.end, tokens=tokens)
