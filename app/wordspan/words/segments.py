"""Grouping one channel's words into segments."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from wordspan.words.characters import join
from wordspan.words.tokens import SPEAKER_LABELS
from wordspan.words.transcript import Segment, Word

PAUSE_S = 0.8
MAX_SEGMENT_S = 30.0
SENTENCE_END = re.compile(r"[.?!…。？！؟][\"'”’»«“)\]」』]*$")
# Titles and initials end in a full stop without ending the sentence. "I." usually does end one.
ABBREVIATION = re.compile(
    r"\W*(Mrs?|Ms|Dra?|Prof|St|Sra?|Mme|Mlle|Sig|Nr|vs|bzw|[A-HJ-Z]|(\w\.)+[^\W\d])\."
)


def split(words: Sequence[Word]) -> list[slice]:
    """Break at sentence ends, pauses and new speakers, and wherever that leaves a run too long."""
    breaks = [i for i in range(1, len(words)) if _ends_segment(words[i - 1], words[i])]
    edges = [0, *breaks, len(words)] if words else []
    return [run for start, end in pairwise(edges) for run in _shortened(words, start, end)]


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
    )


def _ends_segment(word: Word, following: Word) -> bool:
    if _is_speaker_label(word) or _is_speaker_label(following):
        return not _is_speaker_label(word)  # A label opens the segment of its speaker.
    return ends_sentence(word.word) or following.start - word.end >= PAUSE_S


def ends_sentence(word: str) -> bool:
    return bool(SENTENCE_END.search(word)) and not ABBREVIATION.fullmatch(word)


def _is_speaker_label(word: Word) -> bool:
    """By its text, since a transcript that was saved has no tokens."""
    return word.word.startswith(tuple(SPEAKER_LABELS.values()))


def _shortened(words: Sequence[Word], start: int, stop: int) -> Iterator[slice]:
    """Cut at the longest gap in the second half of each stretch that would be too long."""
    for end in range(start + 1, stop):
        if words[end].end - words[start].start > MAX_SEGMENT_S:
            cuts = range(end, (start + end) // 2, -1)
            cut = max(cuts, key=lambda i: words[i].start_sample - words[i - 1].end_sample)
            yield slice(start, cut)
            start = cut
    yield slice(start, stop)
