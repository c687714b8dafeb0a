"""The rules that change a model's spaces, marks and capitals. `TEXT_RULES` lists them all."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from wordspan.text.language import identify
from wordspan.text.sentences import OPENERS, ends_sentence, is_abbreviation
from wordspan.words.edits import with_initial, with_mark
from wordspan.words.spacing import HasPause, restore_spaces
from wordspan.words.tokens import Token
from wordspan.words.word import MODEL_RATE, TimedWord

CLOSING_MARKS = re.compile(r"[.,;:?!。、？！]{2,}$")
ELLIPSIS = "..."
PRONOUN_I = re.compile(r"\W*i(['’](m|ll|d|ve))?\W*")
AFFIXES = re.compile(r"^\W+|(['’]s)?\W*$")  # What a sentence adds to a keyword.
CONTEXT_WORDS, NEARBY_WORDS = 8, 200
OPENER_PAUSE_S = 0.3
EARLY_S = 0.2


@dataclass(frozen=True)
class Seam:
    """Where two windows meet in a pause, and don't overlap.

    A model tends to end a window with a stop, and to start one with a capital. So where either
    window has the sentence go on, it does.
    """

    left: Sequence[TimedWord]
    right: Sequence[TimedWord]
    cut: int
    """The sample at which the later window starts."""
    ahead: str | None
    """The first word after the cut, as the earlier window wrote it in its lookahead."""


@dataclass(frozen=True)
class Place:
    """Where a word stands."""

    words: Sequence[TimedWord]
    index: int
    before: Sequence[str]
    """The texts of up to two words before it, as the rules left them."""


@dataclass(frozen=True)
class SentenceRules:
    """Applies the rules for one request."""

    languages: Sequence[str] = ()
    """Those that the speech may be in."""
    typed: Collection[str] = ()
    """The keywords' words, which stay as the user wrote them."""
    is_cased: bool = True
    """A model that has no capitals is given none, and says nothing by its small letters."""

    def apply(self, words: Sequence[TimedWord], before: str | None) -> Iterator[TimedWord]:
        """`before` is the text of the word before these, if there is one."""
        word_rules = [rule for rule in TEXT_RULES if isinstance(rule, WordRule)]
        earlier = [] if before is None else [before]
        for index, word in enumerate(words):
            if not word.is_speaker_label:
                place = Place(words, index, earlier)
                for rule in word_rules:
                    word = rule.apply(word, place, self)
                earlier = [*earlier[-1:], word.text]
            yield word

    def join(self, seam: Seam) -> list[TimedWord]:
        """What becomes of the two words beside the cut. The first rule that acts decides."""
        for rule in TEXT_RULES:
            if isinstance(rule, SeamRule):
                joined = rule.apply(seam, self)
                if joined:
                    return joined
        return [seam.left[-1], seam.right[0]]

    def may_recase(self, word: TimedWord) -> bool:
        if not self.is_cased or word.text in self.typed:
            return False
        return not self.typed or AFFIXES.sub("", word.text) not in self.typed


def apply_token_rules(tokens: Sequence[Token], has_pause: HasPause) -> Sequence[Token]:
    for rule in TEXT_RULES:
        if isinstance(rule, TokenRule):
            tokens = rule.apply(tokens, has_pause)
    return tokens


def _came_early(seam: Seam, rules: SentenceRules) -> list[TimedWord] | None:
    """The earlier window saw the next word ahead, and emitted it in the pause already."""
    last, first = seam.left[-1], seam.right[0]
    if not seam.ahead or last.letters != first.letters:
        return None
    is_in_pause = last.at_frames().end > seam.cut - EARLY_S * MODEL_RATE
    is_said_twice = seam.ahead.casefold().startswith(first.letters)
    if not is_in_pause or is_said_twice:
        return None
    return [with_initial(first, upper=False) if last.text.islower() else first]


def _seam_comma(seam: Seam, rules: SentenceRules) -> list[TimedWord] | None:
    """The later window starts in small letters, so the stop before it becomes a comma."""
    last, first = seam.left[-1], seam.right[0]
    has_stop = last.text.endswith(".") and ends_sentence(last.text)
    if has_stop and first.text.islower() and rules.may_recase(first):
        return [with_mark(last, ",", replaced=1), first]
    return None


def _seam_lower_case(seam: Seam, rules: SentenceRules) -> list[TimedWord] | None:
    """The earlier window ends in mid-sentence, so the later one loses its capital."""
    last, first = seam.left[-1], seam.right[0]
    if ends_sentence(last.text) or not first.letters or not rules.may_recase(first):
        return None
    return None if _may_be_name(seam) else [last, with_initial(first, upper=False)]


def _may_be_name(seam: Seam) -> bool:
    """Of the word after the cut. Not if it is a common word, or is written small nearby."""
    first = seam.right[0]
    if seam.ahead:
        return not seam.ahead.startswith(first.letters[0])
    nearby = [*seam.left[-NEARBY_WORDS:], *seam.right]
    small = {word.letters for word in nearby if word.text.islower()}
    return first.letters not in small and not OPENERS.fullmatch(first.text)


def _one_mark(word: TimedWord, place: Place, rules: SentenceRules) -> TimedWord:
    """Of several closing marks, a question's or an exclamation's stays, or else the last."""
    found = CLOSING_MARKS.search(word.text)
    is_typed = word.text in rules.typed or word.text[:-1] in rules.typed
    if not found or found[0] == ELLIPSIS or is_typed:
        return word
    marks, stem = found[0], word.text[: found.start() + 1]
    if is_abbreviation(stem):
        return with_mark(word, "." + marks[-1].strip("."), len(marks))
    strong = (mark for mark in marks if mark in "?!？！")
    return with_mark(word, next(strong, marks[-1]), len(marks))


def _first_capital(word: TimedWord, place: Place, rules: SentenceRules) -> TimedWord:
    if not place.before:
        return _capitalised(word, rules)
    *earlier, last = place.before
    language = rules.languages[0] if len(rules.languages) == 1 else None
    is_first = ends_sentence(last, before="".join(earlier), after=[word.text], language=language)
    return _capitalised(word, rules) if is_first else word


def _pronoun_i(word: TimedWord, place: Place, rules: SentenceRules) -> TimedWord:
    found = PRONOUN_I.fullmatch(word.text)
    if not found or "en" not in rules.languages:
        return word
    is_contraction = bool(found[1])
    if is_contraction or _language_around(place, rules) == "en":
        return _capitalised(word, rules)
    return word  # Italian, Polish and Swedish have an "i" too.


def _language_around(place: Place, rules: SentenceRules) -> str | None:
    around = place.words[max(place.index - CONTEXT_WORDS, 0) : place.index + CONTEXT_WORDS]
    return identify(" ".join(word.text for word in around), rules.languages)


def _capitalised(word: TimedWord, rules: SentenceRules) -> TimedWord:
    """Not "iPhone", whose case means something."""
    if word.text.islower() and rules.may_recase(word):
        return with_initial(word, upper=True)
    return word


def _stop_before_opener(word: TimedWord, place: Place, rules: SentenceRules) -> TimedWord:
    """A common word with a capital, after a pause, shows that a sentence has ended."""
    if place.index + 1 == len(place.words) or not word.text[-1].isalnum():
        return word
    following = place.words[place.index + 1]
    if not OPENERS.fullmatch(following.text):
        return word
    pause = following.at_frames().start - word.at_frames().end
    return with_mark(word, ".") if pause >= OPENER_PAUSE_S * word.sample_rate else word


@dataclass(frozen=True)
class TokenRule:
    """Rewrites a window's tokens, before they are grouped into words."""

    name: str
    apply: Callable[[Sequence[Token], HasPause], Sequence[Token]]


@dataclass(frozen=True)
class SeamRule:
    """Gives the words that replace the two beside a cut, or `None` to leave them."""

    name: str
    apply: Callable[[Seam, SentenceRules], list[TimedWord] | None]


@dataclass(frozen=True)
class WordRule:
    """Rewrites one word."""

    name: str
    apply: Callable[[TimedWord, Place, SentenceRules], TimedWord]


# In this order. benchmarks/ablation.py measures what each mends and spoils.
TEXT_RULES = (
    TokenRule("restore_spaces", restore_spaces),
    SeamRule("came_early", _came_early),
    SeamRule("seam_comma", _seam_comma),
    SeamRule("seam_lower_case", _seam_lower_case),
    WordRule("one_mark", _one_mark),
    WordRule("first_capital", _first_capital),
    WordRule("pronoun_i", _pronoun_i),
    WordRule("stop_before_opener", _stop_before_opener),
)
