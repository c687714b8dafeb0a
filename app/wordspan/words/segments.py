"""Grouping one channel's words into segments."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from statistics import fmean

import sentencex

from wordspan.text.characters import join, leans_back, strip_punctuation
from wordspan.words.records import Segment, Word
from wordspan.words.tokens import SPEAKER_LABELS

PAUSE_S = 0.8
MAX_SEGMENT_S = 30.0
SENTENCE_END = re.compile(r"[.?!…。？！؟][\"'”’»«“)\]」』]*$")
# Titles and initials end in a full stop without ending the sentence. "I." usually does end one.
ABBREVIATION = re.compile(
    r"\W*(Mrs?|Ms|Dra?|Prof|St|Sra?|Mme|Mlle|Sig|Nr|vs|bzw|[A-HJ-Z]|(\w\.)+[^\W\d])\."
)
ORDINAL, ARTICLES = (
    re.compile(r"\d\d?\."),
    ("der", "die", "das", "dem", "den", "des", "am", "im", "vom", "zum", "zur"),
)
# English words that are never names, so that a capital shows the start of a sentence.
OPENERS = re.compile(
    r"(And|But|So|Then|If|When|Well|Okay|Yeah|Yes|No|We|You|They|He|She|It|That|This|There|What"
    r"|Why|How)(['’]\w+)?,?"
)
ALSO_WORDS = ("a.", "i.", "me.", "may.", "no.", "ok.", "art.", "ill.")
DASHES = ("-", "–", "—")  # They open a line of dialogue.
CONTEXT_CHARS = 30


def split(
    words: Sequence[Word], language: str | None = None, longest_s: float = MAX_SEGMENT_S
) -> list[slice]:
    """Break at sentence ends, pauses and new speakers, and wherever that leaves a run too long."""
    ends = sentence_ends(words, language)
    breaks = [i for i in range(1, len(words)) if _ends_segment(words[i - 1], words[i], ends[i - 1])]
    edges = [0, *breaks, len(words)] if words else []
    runs: list[slice] = []
    for start, stop in pairwise(edges):
        runs += _shortened(words, start, stop, longest_s)
    return runs


def sentence_ends(words: Sequence[Word], language: str | None) -> list[bool]:
    """For each word. A closing mark that stands alone takes the end over from the word before."""
    ends = [False] * len(words)
    for index, word in enumerate(words):
        if index and ends[index - 1] and leans_back(word.word) and word.word not in DASHES:
            ends[index - 1], ends[index] = False, True
        elif ends_sentence(word.word):
            ends[index] = not word.word.endswith(".") or _is_full_stop(words, index, language)
    return ends


def _is_full_stop(words: Sequence[Word], index: int, language: str | None) -> bool:
    """And not that of an abbreviation or an ordinal."""
    *before, text = (word.word[-CONTEXT_CHARS:] for word in words[max(index - 1, 0) : index + 1])
    after = [strip_punctuation(word.word[:CONTEXT_CHARS]) for word in words[index + 1 : index + 3]]
    if not after or not (text[-2:-1] + after[0][0]).isalnum() or OPENERS.fullmatch(after[0]):
        return True
    if language == "de" and ORDINAL.fullmatch(text) and "".join(before).lower() in ARTICLES:
        return False
    # The library's lists hold everyday words too, as in "No. 5" and "ca. 9".
    if (text.islower() or text.lower() in ALSO_WORDS) and not after[0][0].isdigit():
        return True
    left = " ".join(["and", *before, text])  # It never takes one short word for a sentence.
    sentences = sentencex.segment(language or "en", " ".join([left, *after]))
    return not {len(left), len(left) + 1}.isdisjoint(accumulate(map(len, sentences)))


def to_segment(words: Sequence[Word], language: str | None = None) -> Segment:
    first, last = words[0], max(words, key=lambda word: word.end_sample)
    return Segment(
        text=join(word.word for word in words),
        start_sample=first.start_sample,
        end_sample=last.end_sample,
        start=first.start,
        end=last.end,
        confidence=round(fmean(word.confidence for word in words), 4),
        language=language,
        channel=first.channel,
        speaker=first.speaker,
        words=tuple(words),
    )


def _ends_segment(word: Word, following: Word, is_sentence_end: bool) -> bool:
    if word.speaker != following.speaker:
        return True
    if _is_speaker_label(word) or _is_speaker_label(following):
        return not _is_speaker_label(word)  # A label opens the segment of its speaker.
    return is_sentence_end or following.start - word.end >= PAUSE_S


def ends_sentence(word: str) -> bool:
    return bool(SENTENCE_END.search(word)) and not ABBREVIATION.fullmatch(word)


def _is_speaker_label(word: Word) -> bool:
    """By its text, since a transcript that was saved has no tokens."""
    return word.word.startswith(tuple(SPEAKER_LABELS.values()))


def _shortened(words: Sequence[Word], start: int, stop: int, longest_s: float) -> Iterator[slice]:
    """Cut at the longest gap in the second half of each stretch that would be too long."""
    for end in range(start + 1, stop):
        if words[end].end - words[start].start > longest_s:
            cuts = range(end, (start + end) // 2, -1)
            cut = max(cuts, key=lambda i: words[i].start_sample - words[i - 1].end_sample)
            yield slice(start, cut)
            start = cut
    yield slice(start, stop)
