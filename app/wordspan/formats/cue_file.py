"""Finding the cues of a SubRip or WebVTT file. Text that a player would drop is kept, or named."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wordspan.formats.cue_markup import TIME, CueText, read_markup

SIGNATURE = re.compile(r"WEBVTT(\s|$)")
TIMING = re.compile(rf"^[^\S\n]*+({TIME})[^\S\n]*+-->[^\S\n]*+({TIME}).*", re.MULTILINE)
# What was meant as one: a time and then an arrow or another time, or a time beside a whole arrow.
NEARLY_TIMING = re.compile(
    r"\W*+\w{1,4}[:.,;]\w++[:.,;][\w:.,;]++\s*+([-–—=]*+\s?[>→]|[-–—]*+\s*+\d++:\d\d[:.,]\d)"
    r"|(?=.*-->).*\d:\d"
)
PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*(\n[^\S\n]*+\S.*)*+", re.MULTILINE)
NO_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
BLANK_LINES = re.compile(r"\n\n+")

Fault = tuple[int, str]
"""Where the first line that can't be read starts, and what is wrong with it."""


@dataclass(frozen=True)
class SourceCue:
    timing: re.Match[str]
    stop: int
    """Where its text ends in the file."""
    content: CueText


@dataclass(frozen=True)
class CueFile:
    source: str
    cues: list[SourceCue]
    fault: Fault | None

    @property
    def format(self) -> str:
        return "vtt" if SIGNATURE.match(self.source) else "srt"


def is_subtitles(text: str) -> bool:
    """Even with a first timing that is mistyped."""
    number, second, *_ = *text.split("\n", 2), ""
    is_numbered = number.strip().isdigit() and NEARLY_TIMING.match(second)
    return bool(SIGNATURE.match(text) or is_numbered or TIMING.search(text))


def read_cues(source: str) -> CueFile:
    """Its lines end in line feeds."""
    reader = _Reader(source)
    cues = list(reader.cues())
    return CueFile(source, cues, reader.fault)


def without_blank_lines(text: str) -> str:
    """One would end its cue."""
    return BLANK_LINES.sub("\n", text)


class _Reader:
    def __init__(self, source: str) -> None:
        self._source, self._is_vtt = source, bool(SIGNATURE.match(source))
        self._is_numbered = source.partition("\n")[0].strip().isdigit()
        self.fault: Fault | None = None

    def cues(self) -> Iterator[SourceCue]:
        timings = list(TIMING.finditer(self._source))
        limits = [*(self._cue_start(timing) for timing in timings), len(self._source)]
        self._check_head(limits[0])
        for timing, limit in zip(timings, limits[1:], strict=True):
            stop = self._text_end(timing.end(), limit)
            content = read_markup(self._source[timing.end() : stop], is_vtt=self._is_vtt)
            yield SourceCue(timing, stop, content)

    def _cue_start(self, timing: re.Match[str]) -> int:
        """With its number or identifier, if the line before the timing is one."""
        start = self._line_before(timing.start())
        line = self._source[start : timing.start()].strip()
        follows_blank = not self._source[self._line_before(start) : start].strip()
        if self._is_vtt:
            is_identifier = (follows_blank or "-->" in line) and not NEARLY_TIMING.match(line)
        else:
            is_identifier = line.isdigit() and (follows_blank or self._is_numbered)
        return start if is_identifier else timing.start()

    def _line_before(self, offset: int) -> int:
        return self._source.rfind("\n", 0, max(offset - 1, 0)) + 1

    def _check_head(self, limit: int) -> None:
        """WebVTT's may hold nearly anything."""
        for paragraph in PARAGRAPH.finditer(self._source, 0, limit):
            if not self._is_comment(paragraph):
                self._check_timings(paragraph, opens_cue=True)
            if not self._is_vtt:
                self._complain(paragraph.start(), "comes before the first cue")

    def _text_end(self, start: int, limit: int) -> int:
        """A cue goes on past a blank line, but not past a comment."""
        stop, is_over = start, False
        for paragraph in PARAGRAPH.finditer(self._source, start, limit):
            is_first = paragraph.start() == start + 1
            if not is_first and self._is_comment(paragraph):
                is_over = True
                continue
            self._check_timings(paragraph, opens_cue=not is_first)
            if is_over:
                self._complain(paragraph.start(), "is in no cue")
            else:
                stop = paragraph.end()
        return stop

    def _is_comment(self, paragraph: re.Match[str]) -> bool:
        return self._is_vtt and bool(NO_CUE.match(paragraph[0]))

    def _check_timings(self, paragraph: re.Match[str], *, opens_cue: bool) -> None:
        """Only where one may stand: in a paragraph's first two lines, or after a number."""
        offset, previous = paragraph.start(), ""
        for index, line in enumerate(paragraph[0].split("\n")):
            is_due = (opens_cue and index < 2) or previous.strip().isdigit()
            if is_due and NEARLY_TIMING.match(line):
                mark = "." if self._is_vtt else ","
                self._complain(offset, f"is no timing like 00:01:02{mark}500 --> 00:01:04{mark}000")
            offset, previous = offset + len(line) + 1, line

    def _complain(self, offset: int, complaint: str) -> None:
        self.fault = self.fault or (offset, complaint)


def read_ms(time: str) -> int:
    *larger, seconds = time.replace(",", ".").split(":")
    minutes = sum(int(part) * 60**power for power, part in enumerate(reversed(larger)))
    return minutes * 60_000 + round(float(seconds) * 1000)
