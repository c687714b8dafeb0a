"""The marks and capitals that rules can mend. Edits go into a word's tokens, which spell it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from wordspan.text.language import identify
from wordspan.words.segments import ABBREVIATION, OPENERS, ends_sentence
from wordspan.words.word import TimedWord

CLOSING_MARKS = re.compile(r"[.,;:?!。、？！]{2,}$")
ELLIPSIS = "..."
SHORTENED = re.compile(r"\W*(etc|Inc|Ltd|Corp|Co|Jr|usw)\.")  # Like a title, it keeps its stop.
PRONOUN_I = re.compile(r"\W*i(['’](m|ll|d|ve))?\W*")
AFFIXES = re.compile(r"^\W+|(['’]s)?\W*$")  # What a sentence adds to a keyword.
CONTEXT_WORDS, NEARBY_WORDS = 8, 200
OPENER_PAUSE_S = 0.3


@dataclass(frozen=True)
class SentenceRules:
    languages: Sequence[str] = ()
    """Those that the speech may be in."""
    typed: Collection[str] = ()
    """The keywords' words, which stay as the user wrote them."""
    is_cased: bool = True
    """A model that has no capitals is given none, and says nothing by its small letters."""

    def apply(self, words: Sequence[TimedWord], before: str | None) -> Iterator[TimedWord]:
        """`before` is the text of the word before these, if there is one."""
        for index, word in enumerate(words):
            if word.is_speaker_label:
                yield word
                continue
            if word.text not in self.typed and word.text[:-1] not in self.typed:
                word = _with_one_mark(word)
            is_first = before is None or _opens_sentence(before)
            if self._may_change(word) and (is_first or self._is_pronoun(words, index)):
                word = _capitalised(word)
            if index + 1 < len(words) and _lacks_stop(word, words[index + 1]):
                word = _with_mark(word, ".")
            before = word.text
            yield word

    def join(
        self, left: Sequence[TimedWord], right: Sequence[TimedWord], ahead: str | None
    ) -> tuple[TimedWord, TimedWord]:
        """The two words beside a cut. `ahead` is the second as the earlier window wrote it.

        A model tends to end a window with a stop, and to start one with a capital. So where either
        window has the sentence go on, it does.
        """
        last, first = left[-1], right[0]
        if not self._may_change(first) or not first.letters:
            return last, first
        if ends_sentence(last.text):
            goes_on = last.text.endswith(".") and first.text.islower()
            return _with_mark(last, ",", 1) if goes_on else last, first
        if ahead:
            is_small = ahead.startswith(first.letters[0])
        else:  # It may be a name, unless it is a common word, or is written small nearby.
            small = {w.letters for w in (*left[-NEARBY_WORDS:], *right) if w.text.islower()}
            is_small = first.letters in small or bool(OPENERS.fullmatch(first.text))
        return last, with_initial(first, upper=False) if is_small else first

    def _may_change(self, word: TimedWord) -> bool:
        if not self.is_cased or word.text in self.typed:
            return False
        return not self.typed or AFFIXES.sub("", word.text) not in self.typed

    def _is_pronoun(self, words: Sequence[TimedWord], index: int) -> bool:
        """Italian, Polish and Swedish have an "i" too."""
        if "en" not in self.languages or not (found := PRONOUN_I.fullmatch(words[index].text)):
            return False
        around = words[max(index - CONTEXT_WORDS, 0) : index + CONTEXT_WORDS]
        return bool(found[1]) or identify(" ".join(w.text for w in around), self.languages) == "en"


def _opens_sentence(before: str) -> bool:
    """After a number a stop may make an ordinal, and after an ellipsis the sentence may go on."""
    is_unclear = before[-2:-1].isdigit() or before.endswith((ELLIPSIS, "…"))
    return ends_sentence(before) and not is_unclear and not SHORTENED.fullmatch(before)


def _lacks_stop(word: TimedWord, following: TimedWord) -> bool:
    if not word.text[-1].isalnum() or not OPENERS.fullmatch(following.text):
        return False
    return following.at_frames().start - word.at_frames().end >= OPENER_PAUSE_S * word.sample_rate


def _with_one_mark(word: TimedWord) -> TimedWord:
    if not (marks := CLOSING_MARKS.search(word.text)) or marks[0] == ELLIPSIS:
        return word
    stem = word.text[: marks.start() + 1]
    if ABBREVIATION.fullmatch(stem) or SHORTENED.fullmatch(stem):
        return _with_mark(word, "." + marks[0][-1].strip("."), len(marks[0]))
    strong = (mark for mark in marks[0] if mark in "?!？！")
    return _with_mark(word, next(strong, marks[0][-1]), len(marks[0]))


def _with_mark(word: TimedWord, mark: str, replaced: int = 0) -> TimedWord:
    """With `mark` in place of its last `replaced` characters."""
    tokens, stem = list(word.tokens), word.text[: len(word.text) - replaced]
    while len(tokens) > 1 and replaced >= len(last := tokens[-1].text.strip()) and last != stem:
        replaced -= len(tokens.pop().text.strip())
    text = tokens[-1].text.rstrip()
    tokens[-1] = replace(tokens[-1], text=text[: len(text) - replaced])
    added = replace(word.tokens[-1], text=mark, kind="punctuation")
    return replace(word, text=stem + mark, tokens=(*tokens, added))


def _capitalised(word: TimedWord) -> TimedWord:
    """Not "iPhone", whose case means something."""
    return with_initial(word, upper=True) if word.text.islower() else word


def with_initial(word: TimedWord, *, upper: bool) -> TimedWord:
    initial = next((char for char in word.text if char.isalnum()), "")
    wanted, tokens = initial.title() if upper else initial.lower(), list(word.tokens)
    index = next(index for index, token in enumerate(tokens) if initial in token.text)
    tokens[index] = replace(tokens[index], text=tokens[index].text.replace(initial, wanted, 1))
    return replace(word, text=word.text.replace(initial, wanted, 1), tokens=tuple(tokens))
