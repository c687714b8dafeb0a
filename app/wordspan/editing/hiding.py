"""Replacing a user's phrases with `[hidden]`, wherever a transcript may hold them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wordspan.editing.draft import Entry
from wordspan.editing.matching import Match, Matcher
from wordspan.formats.transcript import Transcript
from wordspan.words.records import HIDDEN

QUOTED_TEXT = re.compile(r"(?<=were not heard):.*", re.DOTALL)  # It may stop in mid-phrase.


def hidden(entries: Sequence[Entry], matcher: Matcher, counts: Counter[int]) -> list[Entry]:
    """Adds each phrase's matches to `counts`. Another channel's words may lie within one."""
    edited: list[Entry | None] = list(entries)
    for channel in {entry.word.channel for entry in entries}:
        own = [index for index, entry in enumerate(entries) if entry.word.channel == channel]
        texts = [entries[index].word.word for index in own]
        matches = matcher.find(["" if text == HIDDEN else text for text in texts])
        counts.update(match.phrase for match in matches)
        for run in _joined(matches):
            for index in own[run]:
                edited[index] = None
            edited[own[run][0]] = _as_one([entries[index] for index in own[run]])
    return [entry for entry in edited if entry]


def hidden_in(text: str, matcher: Matcher) -> str:
    """For a name, a title or a warning."""
    words = list(re.finditer(r"\S+", text))
    for run in reversed(_joined(matcher.find([word[0] for word in words]))):
        text = text[: words[run][0].start()] + HIDDEN + text[words[run][-1].end() :]
    return text


def hidden_names(names: Iterable[str], matcher: Matcher) -> dict[str, str]:
    """Two speakers stay two."""
    new_names, seen = {}, Counter[str]()
    for name in dict.fromkeys(names):
        if hidden_in(name, matcher) != name:
            seen[HIDDEN] += 1
            new_names[name] = f"{HIDDEN} {seen[HIDDEN]}"
    return new_names


def hidden_warnings(transcript: Transcript, matcher: Matcher) -> tuple[str, ...]:
    return tuple(hidden_in(QUOTED_TEXT.sub(".", text), matcher) for text in transcript.warnings)


def _joined(matches: Sequence[Match]) -> list[slice]:
    """Those that overlap become one."""
    runs: list[slice] = []
    for match in matches:
        if runs and match.start < runs[-1].stop:
            runs[-1] = slice(runs[-1].start, max(runs[-1].stop, match.stop))
        else:
            runs.append(slice(match.start, match.stop))
    return runs


def _as_one(entries: Sequence[Entry]) -> Entry:
    last = max((entry.word for entry in entries), key=lambda word: word.end)
    word = replace(
        entries[0].word, word=HIDDEN, confidence=1.0, end=last.end, end_sample=last.end_sample
    )
    return replace(entries[0], word=word)
