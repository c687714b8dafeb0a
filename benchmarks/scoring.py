"""How good an answer is, and what the difference between two answers mends and spoils."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Levenshtein
from trials import Row
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from wordspan import Transcript

ENGLISH, BASIC = EnglishTextNormalizer(), BasicTextNormalizer()
BY_CHARACTER = ("ja", "zh")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# A normaliser would read "eyes.it" as two right words. To a user it is one wrong one.
MARK_INSIDE_WORD = re.compile(r"(?<=[^\W\d]{2})[.,;:?!]+(?=[^\W\d])")
CLOSING_MARKS = re.compile(r"\W*$")
QUOTATION_MARKS = re.compile("[\"'“”„‘’«»]")
CLOSING_STOPS = tuple(".?!。？！")
CONTEXT_WORDS = 3


@dataclass(frozen=True)
class Change:
    """One place at which a repair changed the answer."""

    gain: int
    """The errors that it took away. Below zero, it added some."""
    without: str
    repaired: str


@dataclass(frozen=True)
class Accuracy:
    words: int
    wer: float
    auroc: float | None
    boundary_ms: float | None


def accuracy(rows: Sequence[Row], answers: Sequence[Transcript]) -> Accuracy:
    errors = words = 0
    right, wrong, offsets_s = list[float](), list[float](), list[float]()
    for row, answer in zip(rows, answers, strict=True):
        language = row.get("normaliser") or row["language"]
        reference = _units(row["text"], language)
        errors += Levenshtein.distance(reference, _units(answer.text, language))
        words += len(reference)
        timed = row.get("words")
        said = [word["word"] for word in timed] if timed else row["text"].split()
        matches = _matches(said, [word.word for word in answer.words])
        for ours, theirs in matches.items() if timed else ():
            word, true = answer.words[theirs], timed[ours]
            offsets_s += [abs(word.start - true["start"]), abs(word.end - true["end"])]
        if language not in BY_CHARACTER:
            matched = set(matches.values())
            for index, word in enumerate(answer.words):
                (right if index in matched else wrong).append(word.confidence)
    boundary_ms = 1000 * fmean(offsets_s) if offsets_s else None
    return Accuracy(words, 100 * errors / words, _auroc(right, wrong), boundary_ms)


def word_changes(row: Row, without: str, repaired: str) -> Iterator[Change]:
    """Each difference is judged by itself, so that one that mends can't hide one that spoils."""
    reference, old, new = (_spoken(text, row) for text in (row["text"], without, repaired))
    errors = Levenshtein.distance(reference, old)
    for old_run, new_run in _differences(old, new):
        changed = (*old[: old_run.start], *new[new_run], *old[old_run.stop :])
        gain = errors - Levenshtein.distance(reference, changed)
        yield Change(gain, _quoted(old, old_run), _quoted(new, new_run))


def mark_changes(row: Row, without: str, repaired: str) -> Iterator[Change]:
    """In the capitals and closing marks of the words that both answers have right."""
    reference, old, new = (text.split() for text in (row["text"], without, repaired))
    in_old, in_new = _matches(reference, old), _matches(reference, new)
    for index in sorted(in_old.keys() & in_new.keys()):
        before, after = in_old[index], in_new[index]
        styles = [_closing_marks]
        # After a stop that is itself wrong, neither a capital nor a small letter is right.
        if _follows_stop(new, after) == _follows_stop(reference, index):
            styles.append(_is_capital)
        for style in styles:
            true, was, now = map(style, (reference[index], old[before], new[after]))
            if was != now:
                gain = (now == true) - (was == true)
                runs = slice(before, before + 1), slice(after, after + 1)
                yield Change(gain, _quoted(old, runs[0]), _quoted(new, runs[1]))


def is_exact(row: Row, text: str) -> bool:
    return _spoken(row["text"], row) == _spoken(text, row)


@lru_cache(maxsize=64)
def _units(text: str, language: str) -> tuple[str, ...]:
    if language in BY_CHARACTER:
        return tuple("".join(BASIC(text).split()))
    return tuple((ENGLISH if language == "en" else BASIC)(text).split())


def _spoken(text: str, row: Row) -> tuple[str, ...]:
    """As for the error rate, but in a string of digits a numeral is as right as its name."""
    text = MARK_INSIDE_WORD.sub("", text)
    if row.get("normaliser") == "basic":
        text = re.sub(r"[0-9]", lambda digit: f" {DIGITS[int(digit[0])]} ", text)
    return _units(text, row.get("normaliser") or row["language"])


def _differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """The runs between those that both have. The last block is empty, and marks the end."""
    old_start = new_start = 0
    for block in Levenshtein.opcodes(old, new).as_matching_blocks():
        if (old_start, new_start) != (block.a, block.b):
            yield slice(old_start, block.a), slice(new_start, block.b)
        old_start, new_start = block.a + block.size, block.b + block.size


def _matches(reference: Sequence[str], hypothesis: Sequence[str]) -> dict[int, int]:
    """From each word of the reference to the same one of the hypothesis, by their indices."""
    matches = {}
    for block in Levenshtein.opcodes(_plain(reference), _plain(hypothesis)).as_matching_blocks():
        for offset in range(block.size):
            matches[block.a + offset] = block.b + offset
    return matches


def _plain(words: Sequence[str]) -> list[str]:
    return [re.sub(r"\W", "", word.lower()) for word in words]


def _follows_stop(words: Sequence[str], index: int) -> bool:
    return not index or _closing_marks(words[index - 1]).endswith(CLOSING_STOPS)


def _is_capital(word: str) -> bool:
    return next((char for char in word if char.isalnum()), "").isupper()


def _closing_marks(word: str) -> str:
    return QUOTATION_MARKS.sub("", CLOSING_MARKS.search(word)[0])


def _quoted(words: Sequence[str], run: slice) -> str:
    before = words[max(run.start - CONTEXT_WORDS, 0) : run.start]
    after = words[run.stop : run.stop + CONTEXT_WORDS]
    return " ".join([*before, f"[{' '.join(words[run])}]", *after])


def _auroc(right: Sequence[float], wrong: Sequence[float]) -> float | None:
    """The chance that a right word has more confidence than a wrong one. A tie counts half."""
    if not right or not wrong:
        return None
    return float(np.sign(np.subtract.outer(right, wrong)).mean() + 1) / 2
