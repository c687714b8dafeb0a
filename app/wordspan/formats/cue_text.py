"""The words and times in a SubRip or WebVTT file. Retiming keeps the rest, so it isn't parsed."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}[.,]\d{1,3}"
TIMING = re.compile(rf"^[ \t]{{0,9}}({TIME})[ \t]*-->[ \t]*({TIME}).*", re.MULTILINE)
OPENING = re.compile(rf"WEBVTT(\s|$)|(\d+\s+)?{TIME}[ \t]*-->")
# A blank line, or the next cue's timing with its number.
CUE_END = re.compile(rf"\n[ \t]*(\n|\Z|(\d+[ \t]*\n)?{TIME}[ \t]*-->)")
MARKUP = re.compile(r"<rt>[^<]*|</?[A-Za-z0-9][^<>\n]*>|\{\\[^{}\n]*\}|\N{WORD JOINER}")


@dataclass(frozen=True)
class SourceCue:
    timing: re.Match[str]
    stop: int
    """Where its text ends in the file."""
    text: str
    """On one line, without markup."""


def is_subtitles(text: str) -> bool:
    return bool(OPENING.match(text))


def read_cues(text: str) -> Iterator[SourceCue]:
    for timing in TIMING.finditer(text):
        stop = end.start() if (end := CUE_END.search(text, timing.end())) else len(text)
        plain = html.unescape(MARKUP.sub("", text[timing.end() : stop]))
        yield SourceCue(timing, stop, " ".join(plain.split()))


def read_ms(time: str) -> int:
    *larger, seconds = time.replace(",", ".").split(":")
    minutes = sum(int(part) * 60**power for power, part in enumerate(reversed(larger)))
    return minutes * 60_000 + round(float(seconds) * 1000)
