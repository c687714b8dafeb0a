"""Text as people write it: numbers in digits, and no fillers. Each function takes one segment."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

from wordspan.text.characters import strip_punctuation
from wordspan.text.fillers import is_filler
from wordspan.text.numbers import spelled_numbers
from wordspan.text.sentences import ends_sentence
from wordspan.words.edits import with_initial
from wordspan.words.word import TimedWord

NUMBER_PAUSE_S = 0.7  # A longer pause parts two numbers.


def without_fillers(words: Sequence[TimedWord], language: str) -> list[TimedWord]:
    """A filler's capital goes to the next word, and its full stop to the one before."""
    kept, needs_capital = list[TimedWord](), False
    for word in words:
        stem = strip_punctuation(word.text)
        if not is_filler(word.text, language):
            raises = needs_capital and word.text.islower()
            kept.append(with_initial(word, upper=True) if raises else word)
            needs_capital = False
        elif not kept:
            needs_capital |= stem.istitle()
        elif ends_sentence(word.text) and not ends_sentence(kept[-1].text):
            mark = word.text.rpartition(stem)[2]
            kept[-1] = replace(kept[-1], text=kept[-1].text.rstrip(",;:") + mark)
    return kept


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
