"""Long keywords that a model has spelled by ear: "Razuma Satin" for `rosuvastatin`.

So many of its pieces are then wrong that no search through its scores reaches the keyword. One
word alone is left to that search, since it may well be another drug, nearly as it is spelled.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from wordspan.text.characters import strip_punctuation
from wordspan.text.language import clear_language
from wordspan.text.pronunciations import pronunciations
from wordspan.text.sentences import ends_sentence
from wordspan.words.tokens import Token, merged
from wordspan.words.word import MODEL_RATE, TimedWord, group, ungroup

MIN_LETTERS, MAX_WORDS, MAX_PAUSE_S = 8, 4, 0.4
MIN_SIMILARITY = 0.6  # Of the letters.
MIN_LEAD = 0.08  # Over the next keyword. Drugs' names are often much alike.
MAX_CONFIDENCE = 0.9


@dataclass(frozen=True)
class _Match:
    similarity: float
    start: int
    stop: int
    keyword: str


class Jargon:
    """The keywords that are one long word."""

    def __init__(self, keywords: Sequence[str]) -> None:
        self._typed = {word.casefold() for word in " ".join(keywords).split()}
        long = (word for word in keywords if word.isalpha() and len(word) >= MIN_LETTERS)
        self._by_letters = {word.casefold(): word for word in long}
        self._letters = list(self._by_letters)

    def respell(self, tokens: Sequence[Token]) -> list[Token]:
        leading, words = group(tokens)
        matches = sorted(self._matches(words), key=lambda match: -match.similarity)
        if not matches or clear_language(" ".join(w.text for w in words)) not in (None, "en"):
            return list(tokens)
        respelled: list[TimedWord | None] = list(words)
        for match in matches:
            run = words[match.start : match.stop]
            if respelled[match.start : match.stop] == run:
                respelled[match.start : match.stop] = [
                    _as_keyword(run, match),
                    *[None] * (len(run) - 1),
                ]
        return leading + ungroup(filter(None, respelled))

    def _matches(self, words: Sequence[TimedWord]) -> Iterator[_Match]:
        for start in range(len(words) if self._letters else 0):
            for stop in range(start + 2, min(start + MAX_WORDS, len(words)) + 1):
                run = words[start:stop]
                if any(w.letters in self._typed for w in run) or not _is_one_breath(*run[-2:]):
                    break
                found = self._nearest(run) if _is_by_ear(run) else None
                if found:
                    yield _Match(found[1], start, stop, found[0])

    def _nearest(self, run: Sequence[TimedWord]) -> tuple[str, float] | None:
        letters = "".join(word.letters for word in run)
        best, *next_best = process.extract(
            letters, self._letters, scorer=Levenshtein.normalized_similarity, limit=2
        )
        rival = next_best[0][1] if next_best else 0.0
        if best[1] < max(MIN_SIMILARITY, rival + MIN_LEAD):
            return None
        return self._by_letters[best[0]], best[1]


def _is_one_breath(first: TimedWord, second: TimedWord) -> bool:
    return second.start - first.end <= MAX_PAUSE_S * MODEL_RATE and not ends_sentence(first.text)


def _is_by_ear(run: Sequence[TimedWord]) -> bool:
    """It has an unsure word that the dictionary lacks, and no sure one that it has."""
    unsure = [word for word in run if word.spoken_confidence < MAX_CONFIDENCE]
    if any(_is_known(word) for word in run if word not in unsure):
        return False
    return any(word.letters.isalpha() and not _is_known(word) for word in unsure)


def _is_known(word: TimedWord) -> bool:
    return bool(pronunciations(strip_punctuation(word.text)))


def _as_keyword(run: Sequence[TimedWord], match: _Match) -> TimedWord:
    """It is as unsure as the words were, and more so for each letter that differs."""
    last = run[-1].text
    text = match.keyword + last.rpartition(strip_punctuation(last))[2]
    token = merged([token for word in run for token in word.scored])
    log_prob = token.log_prob + token.count * math.log(match.similarity)
    return replace(run[0], text=text, tokens=(replace(token, text=text, log_prob=log_prob),))
