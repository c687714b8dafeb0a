"""Names that sound the same and are spelled otherwise: "Catherine" for the keyword `Kathryn`.

No search can choose between those, as a model is sure of the spelling that it knows.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wordspan.text.function_words import MONTHS
from wordspan.text.language import clear_language
from wordspan.text.pronunciations import pronunciations
from wordspan.text.sentences import ends_sentence
from wordspan.words.tokens import Token, merged
from wordspan.words.word import TimedWord, group, ungroup

# Opening signs, a word's letters, and its possessive.
PARTS = re.compile(r"(\W*)([^\W\d_]+)((?:['’]s)?\W*)")
# At a sentence's start every word has a capital. A common one, such as "Right", has fewer pieces.
NAME_PIECES = 3
ONSET_PHONES = 3


class Homophones:
    """The names among the keywords, by their sound."""

    def __init__(self, keywords: Iterable[str]) -> None:
        self._kept = set(MONTHS)
        self._by_sound: dict[str, str] = {}
        for word in " ".join(keywords).split():
            parts = PARTS.fullmatch(word)
            if parts:
                self._add(parts[2])

    def respell(self, tokens: Sequence[Token]) -> list[Token]:
        leading, words = group(tokens)
        respelled, is_first = [], True
        for word in words:
            respelled.append(self._respelled(word, is_first))
            is_first = ends_sentence(word.text)
        if respelled == words or not _may_be_english(words):
            return list(tokens)
        return leading + ungroup(respelled)

    def _add(self, word: str) -> None:
        self._kept.add(word.lower())
        if word.istitle():
            for sound in pronunciations(word):
                self._by_sound.setdefault(sound, word)

    def _respelled(self, word: TimedWord, is_first: bool) -> TimedWord:
        parts = PARTS.fullmatch(word.text)
        if not parts or (is_first and len(word.scored) < NAME_PIECES):
            return word
        opening, name, closing = parts.groups()
        keyword = self._homophone(name)
        if not keyword:
            return word
        text = opening + keyword + closing
        return replace(word, text=text, tokens=(replace(merged(word.scored), text=text),))

    def _homophone(self, name: str) -> str | None:
        if not name.istitle() or len(name) < 2 or name.lower() in self._kept:
            return None
        sounds = (sound for sound in pronunciations(name) if sound in self._by_sound)
        keywords = (self._by_sound[sound] for sound in sounds)
        return next((word for word in keywords if _onset(word) == _onset(name)), None)


def _onset(name: str) -> list[str]:
    """As it is usually said. "Jacques" may be said as "Jack", but seldom is."""
    return pronunciations(name)[0].split()[:ONSET_PHONES]


def _may_be_english(words: Sequence[TimedWord]) -> bool:
    """The dictionary's "Jean" is "Gene", and a Frenchman's is not."""
    return clear_language(" ".join(word.text for word in words)) in (None, "en")
