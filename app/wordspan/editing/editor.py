"""Applying the edits."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from wordspan.editing.draft import Entry, entries_of, with_entries
from wordspan.editing.edits import Edits
from wordspan.editing.hiding import hidden, hidden_in, hidden_names, hidden_warnings
from wordspan.editing.matching import Matcher
from wordspan.editing.near_misses import NearMiss, near_misses
from wordspan.formats.transcript import Transcript
from wordspan.words.records import Word, to_detail, to_word
from wordspan.words.tokens import Token, log_probability
from wordspan.words.word import TimedWord
from wordspan.words.written import FillerRemover, missing_rules, rewritten


@dataclass(frozen=True)
class Edited:
    transcript: Transcript
    edits: Edits
    counts: Sequence[int]
    """Of the matches of each phrase to hide."""
    absent_speakers: Sequence[str] = ()
    """Those to rename that it doesn't have."""

    @cached_property
    def near_misses(self) -> list[NearMiss]:
        return near_misses(self.transcript.words, self.edits.hide) if self.edits.hide else []

    def hide_in(self, text: str) -> str:
        """For what is written beside the transcript, such as a file's name."""
        return hidden_in(text, Matcher(self.edits.hide))

    def counted(self) -> Iterator[str]:
        """This and the complaints name what is hidden, so they are for the user alone."""
        pairs = zip(self.edits.hide, self.counts, strict=True)
        return (f"{phrase!r}: {count} hidden." for phrase, count in pairs if count)

    def complaints(self) -> Iterator[str]:
        for name in self.absent_speakers:
            yield f"There is no speaker {name!r}."
        for phrase, count in zip(self.edits.hide, self.counts, strict=True):
            if not count:
                yield f"{phrase!r} matches nothing."
        for miss in self.near_misses:
            minutes, seconds = divmod(miss.start_s, 60)
            place = f"{miss.start_s:.1f} s ({minutes:.0f}:{int(seconds):02})"
            yield f"Near miss at {place}, not hidden: {miss.text!r} may be {miss.phrase!r}."


def edit(transcript: Transcript, edits: Edits) -> Edited:
    if not edits.changes_anything:
        return Edited(transcript, edits, [])
    matcher, counts = Matcher(edits.hide), Counter[int]()
    entries = hidden(entries_of(transcript), matcher, counts)
    if edits.numbers == "digits" or not edits.fillers:
        # A number may be hidden as it was said, or as it is now written.
        entries = hidden(list(_restyled(entries, transcript, edits)), matcher, counts)
        transcript = _with_missing_rules(transcript, edits)
    speakers = dict.fromkeys(word.speaker for word in transcript.words if word.speaker)
    entries = _renamed(entries, edits.names)
    if edits.hide:
        names = (edits.names.get(name, name) for name in speakers)
        entries = _renamed(entries, hidden_names(names, matcher))
        transcript = replace(transcript, warnings=hidden_warnings(transcript, matcher))
    totals = [counts[index] for index in range(len(edits.hide))]
    absent = [name for name in edits.names if name not in speakers]
    return Edited(with_entries(transcript, entries), edits, totals, absent)


def _renamed(entries: Sequence[Entry], names: Mapping[str, str]) -> list[Entry]:
    return [
        replace(entry, word=replace(entry.word, speaker=names[old]))
        if (old := entry.word.speaker or "") in names
        else entry
        for entry in entries
    ]


def _restyled(entries: Sequence[Entry], transcript: Transcript, edits: Edits) -> Iterator[Entry]:
    removers = defaultdict[int | None, FillerRemover](FillerRemover)
    for index, run in groupby(entries, lambda entry: entry.segment):
        own, segment = list(run), transcript.segments[index]
        timed = [_timed(entry.word, at, transcript.sample_rate) for at, entry in enumerate(own)]
        language = segment.language or transcript.language
        for word in rewritten(timed, language, edits, removers[segment.channel]):
            first, last = (own[word.tokens[at].id] for at in (0, -1))
            confidence, end_s = to_word(word).confidence, last.word.end
            new = replace(first.word, word=word.text, end_sample=word.end, end=end_s)
            yield replace(first, word=replace(new, confidence=confidence))


def _timed(word: Word, index: int, sample_rate: int) -> TimedWord:
    """Its one token has its index for an id."""
    span = word.start_sample, word.end_sample
    token = Token(index, *span, log_probability(word.confidence), text=word.word)
    return TimedWord(word.word, *span, (token,), sample_rate)


def _with_missing_rules(transcript: Transcript, edits: Edits) -> Transcript:
    languages = dict.fromkeys(s.language or transcript.language for s in transcript.segments)
    missing = (warning for language in languages for warning in missing_rules(language, edits))
    new = [warning for warning in missing if str(warning) not in transcript.warnings]
    return replace(
        transcript,
        warnings=(*transcript.warnings, *map(str, new)),
        warning_details=(*transcript.warning_details, *map(to_detail, new)),
    )
