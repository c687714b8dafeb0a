"""Grouping one channel's words into segments."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from wordspan.text import sentences
from wordspan.text.characters import join
from wordspan.words.records import Segment, Word
from wordspan.words.tokens import SPEAKER_LABELS

PAUSE_S = 0.8
MAX_SEGMENT_S = 30.0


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
    return sentences.sentence_ends([word.word for word in words], language)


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
