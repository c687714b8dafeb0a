"""Where a sentence ends. Segments, subtitles, capitals, speakers and alignment all ask here."""

import re
from collections.abc import Sequence
from itertools import accumulate

import sentencex

from wordspan.text.characters import leans_back, strip_punctuation

WORDS_AHEAD = 2
CONTEXT_CHARS = 30

CLOSING_MARK = re.compile(r"[.?!…。？！؟][\"'”’»«“)\]」』]*$")
# Titles, initials and the like lead on to the next word. "I." usually does end a sentence.
LEADING_ABBREVIATION = re.compile(
    r"\W*(Mrs?|Ms|Dra?|Prof|St|Sra?|Mme|Mlle|Sig|Nr|[A-HJ-Z]"
    r"|(?i:vs|cf|ca|app?rox|[ie][nx][ck]l|bzw|bzgl|bspw|evtl|ggf|sog|vgl|zzgl|env|ej|bijv|pág|núm)"
    r"|(\w\.)+[^\W\d])\."
)
# These may stand last, and their stop is then the sentence's too.
TRAILING_ABBREVIATION = re.compile(
    r"\W*(etc|usw|ecc|enz|max|min|fig|Mio|Mrd|Std|Inc|Ltd|Corp|Co|Jr)\."
)
# Two of these make one abbreviation: "z. B.", "d. h.", "p. ej."
LETTER = re.compile(r"\W*([^\W\d]|e[jx])\.,?")
# An ordinal, a pause for thought, or a quoted question.
UNCLEAR_MARK = re.compile(r"(\d\.|\.\.\.|…|[?!][\"'”’»«“)\]])$")
GERMAN_ORDINAL = re.compile(r"\d\d?\.")
GERMAN_ARTICLES = ("der", "die", "das", "dem", "den", "des", "am", "im", "vom", "zum", "zur")
# English words that are never names, so that a capital shows the start of a sentence.
OPENERS = re.compile(
    r"(And|But|So|Then|If|When|Well|Okay|Yeah|Yes|No|We|You|They|He|She|It|That|This|There|What"
    r"|Why|How)(['’]\w+)?,?"
)
# The library's lists of abbreviations hold everyday words too, for the sake of "No. 5".
ALSO_WORDS = ("a.", "i.", "me.", "may.", "no.", "ok.", "art.", "ill.")
DASHES = ("-", "–", "—")  # They open a line of dialogue.


def ends_sentence(
    word: str, *, before: str = "", after: Sequence[str] = (), language: str | None = None
) -> bool:
    """Whether a sentence ends with `word`. Without its neighbours, its own spelling decides.

    A small letter after a plain stop doesn't make the sentence go on: models often write one.
    """
    if not CLOSING_MARK.search(word) or LEADING_ABBREVIATION.fullmatch(word):
        return False
    if not after:
        return True
    following = [strip_punctuation(text[:CONTEXT_CHARS]) for text in after[:WORDS_AHEAD]]
    is_unclear = UNCLEAR_MARK.search(word) or TRAILING_ABBREVIATION.fullmatch(word)
    if is_unclear and following[0][0].islower():
        return False
    if not word.endswith(".") or OPENERS.fullmatch(following[0]):
        return True
    if LETTER.fullmatch(word) and (LETTER.fullmatch(before) or LETTER.fullmatch(after[0])):
        return False
    return _is_full_stop(before[-CONTEXT_CHARS:], word[-CONTEXT_CHARS:], following, language)


def sentence_ends(words: Sequence[str], language: str | None = None) -> list[bool]:
    """For each word. A closing mark that stands alone takes the end over from the word before."""
    ends = [False] * len(words)
    for index, word in enumerate(words):
        if index and ends[index - 1] and leans_back(word) and word not in DASHES:
            ends[index - 1], ends[index] = False, True
            continue
        before = words[index - 1] if index else ""
        after = words[index + 1 : index + 1 + WORDS_AHEAD]
        ends[index] = ends_sentence(word, before=before, after=after, language=language)
    return ends


def is_abbreviation(word: str) -> bool:
    """Whether its stop is its own, whatever mark follows."""
    return bool(LEADING_ABBREVIATION.fullmatch(word) or TRAILING_ABBREVIATION.fullmatch(word))


def _is_full_stop(before: str, word: str, following: Sequence[str], language: str | None) -> bool:
    """And not that of an ordinal, or of an abbreviation that the library knows."""
    initial = following[0][0]
    if not (word[-2:-1] + initial).isalnum():
        return True
    if language == "de" and GERMAN_ORDINAL.fullmatch(word) and before.lower() in GERMAN_ARTICLES:
        return False
    if (word.islower() or word.lower() in ALSO_WORDS) and not initial.isdigit():
        return True
    # The library never takes one short word for a sentence, and may want a capital after one.
    left = " ".join(["and", *before.split(), word])
    right = initial.upper() + " ".join(following)[1:]
    sentences = sentencex.segment(language or "en", f"{left} {right}")
    offsets = set(accumulate(map(len, sentences)))
    return len(left) in offsets or len(left) + 1 in offsets
