"""Names that sound alike and are spelled otherwise: "Catherine" for the keyword `Kathryn`.

No search can choose between those, as a model is sure of the spelling that it knows.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rapidfuzz.distance.Levenshtein import normalized_distance

from wordspan.text.sentences import ends_sentence
from wordspan.text.spelling import fold
from wordspan.words.tokens import Token
from wordspan.words.word import TimedWord, group, ungroup

# Opening signs, a word's letters, and its possessive.
PARTS = re.compile(r"(\W*)([^\W\d_]+)((?:['’]s)?\W*)")
# In this order. They leave the consonants, the first vowel, and a vowel at the end.
SPELLING_RULES = [
    (re.compile(spelling), sound)
    for spelling, sound in [
        ("eigh$|ey$|ie$|ee$|y", "i"),
        ("sch|sh|t?ch(?![rl])", "S"),
        ("ph", "f"),
        ("th", "T"),
        ("c(?=[ei])|z", "s"),
        ("ck|c|q", "k"),
        ("x", "ks"),
        ("^g(?=e)|dg", "j"),
        ("(?<=m)p(?=[st])|(?<=.)h", ""),
        (r"(.)\1+", r"\1"),
        ("(?<=[^aeiou])e$", ""),
        ("[aeiou]+(?=r[^aeiou])", "e"),
        ("^([^aeiou]*[aeiou])[aeiou]*", r"\1_"),
    ]
]
INNER_VOWELS = re.compile("[aeiou]+(?=.)")
# Where the model is unsure, it may also have misheard a vowel, or whether a consonant is voiced.
LOOSELY = str.maketrans("bvfdgeiou", "ppptkaaaa")
MIN_LETTERS, MIN_SOUNDS, MAX_DISTANCE = 6, 4, 0.56
RARE_TOKENS, RARE_CONFIDENCE, UNSURE_CONFIDENCE = 3, 0.9, 0.8


class Homophones:
    """The long words of the keywords, by their sound."""

    def __init__(self, keywords: Iterable[str]) -> None:
        self._typed: set[bytes] = set()
        self._by_sound: dict[str, list[str]] = {}
        for keyword in keywords:
            for parts in filter(None, map(PARTS.fullmatch, keyword.split())):
                self._typed.add(fold(word := parts[2]))
                is_name = word[0].isupper() or " " not in keyword
                if (
                    is_name
                    and len(word) >= MIN_LETTERS
                    and len(sound := _sound(word)) >= MIN_SOUNDS
                ):
                    self._by_sound.setdefault(sound.translate(LOOSELY), []).append(word)

    def respell(self, tokens: Sequence[Token]) -> list[Token]:
        leading, words = group(tokens)
        follows = [False, *(not ends_sentence(word.text) for word in words)]
        new = [self._respelled(word, inside) for word, inside in zip(words, follows, strict=False)]
        return list(tokens) if new == words else leading + ungroup(new)

    def _respelled(self, word: TimedWord, in_sentence: bool) -> TimedWord:
        is_name = in_sentence and word.text[0].isupper()
        is_rare = len(word.scored) >= RARE_TOKENS and word.confidence < RARE_CONFIDENCE
        if not (is_name or is_rare) or not (parts := PARTS.fullmatch(word.text)):
            return word
        if fold(parts[2]) in self._typed or not (typed := self._twin(parts[2], word.confidence)):
            return word
        scored, text = word.scored, parts[1] + typed + parts[3]
        log_prob, count = sum(t.log_prob for t in scored), sum(t.count for t in scored)
        whole = replace(scored[0], end=word.end, log_prob=log_prob, count=count, text=text)
        return replace(word, text=text, tokens=(whole,))

    def _twin(self, word: str, confidence: float) -> str | None:
        sounds = {_sound(word), _sound(re.sub("e$", "y", word))}  # A last "e" may not be silent.
        near = [
            (distance, typed)
            for sound in sounds
            for typed in self._by_sound.get(sound.translate(LOOSELY), ())
            if (distance := normalized_distance(fold(typed), fold(word))) <= MAX_DISTANCE
            and (confidence < UNSURE_CONFIDENCE or _sound(typed) == sound)
        ]
        return min(near)[1] if near else None


def _sound(word: str) -> str:
    """Empty for a script other than Latin."""
    letters = fold(word).decode()
    for spelling, sound in SPELLING_RULES:
        letters = spelling.sub(sound, letters)
    first, _, rest = letters.partition("_")
    return first + INNER_VOWELS.sub("", rest) if letters.isascii() else ""
