"""Subtitles: segments cut into cues that fit a screen, as SubRip or WebVTT."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from unicodedata import east_asian_width

from wordspan.pacing import paced
from wordspan.words import segments
from wordspan.words.characters import is_trailing_punctuation, join, visible
from wordspan.words.transcript import Word

LINE_COLUMNS = 42
MAX_CUE_S = 7.0
CLAUSE_BONUS = 0.3  # A break after punctuation is worth this much imbalance between the halves.
# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, an arrow,
# an entity or a line break.
SRT_MARKUP = re.compile(r"<|\{|--(?=>)|&(?=#?\w+;)|\\(?=[Nnh])")


def to_srt(words: Sequence[Word], offset_s: float = 0.0) -> str:
    blocks = []
    for number, cue in enumerate(paced(_cues(words)), 1):
        text = SRT_MARKUP.sub("\\g<0>\N{WORD JOINER}", "\n".join(_lines(cue)))
        blocks.append(f"{number}\n{_timing(cue, offset_s, ',')}\n{text}\n\n")
    return "".join(blocks)


def to_vtt(words: Sequence[Word], offset_s: float = 0.0) -> str:
    blocks = ["WEBVTT\n\n"]
    for cue in paced(_cues(words)):
        text = html.escape("\n".join(_lines(cue)), quote=False)
        blocks.append(f"{_timing(cue, offset_s, '.')}\n{text}\n\n")
    return "".join(blocks)


def _cues(words: Sequence[Word]) -> list[Sequence[Word]]:
    by_channel = sorted(words, key=lambda word: word.channel or 0)
    channels = [list(own) for _, own in groupby(by_channel, lambda word: word.channel)]
    runs = (own[run] for own in channels for run in segments.split(own))
    cues = [cue for run in paced(runs) for cue in _fitted(run)]
    return sorted(cues, key=lambda cue: cue[0].start_sample)


def _fitted(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    is_brief = words[-1].end - words[0].start <= MAX_CUE_S
    if len(words) == 1 or (is_brief and max(map(_columns, _lines(words))) <= LINE_COLUMNS):
        yield words
        return
    imbalance = _imbalances(words)
    cut = min(imbalance, key=lambda i: imbalance[i] - _bonus(words, i))
    yield from _fitted(words[:cut])
    yield from _fitted(words[cut:])


def _lines(words: Sequence[Word]) -> list[str]:
    if len(words) == 1 or _columns(_text(words)) <= LINE_COLUMNS:
        return [_text(words)]
    imbalance = _imbalances(words)
    cut = min(imbalance, key=lambda i: imbalance[i])
    return [_text(words[:cut]), _text(words[cut:])]


def _imbalances(words: Sequence[Word]) -> dict[int, float]:
    """For each cut: from 0, when it halves the text, to 1."""
    widths = [_columns(word.word) for word in paced(words)]
    spaces = [
        len(_text(pair)) - len(pair[0].word + pair[1].word) for pair in pairwise(paced(words))
    ]
    starts = list(accumulate(map(sum, zip(widths, [*spaces, 0], strict=True)), initial=0))
    halves = ((starts[i] - spaces[i - 1], starts[-1] - starts[i]) for i in range(1, len(words)))
    return {cut: abs(a - b) / (a + b) for cut, (a, b) in enumerate(halves, 1)}


def _bonus(words: Sequence[Word], cut: int) -> float:
    pause_s = max(words[cut].start - words[cut - 1].end, 0)
    return CLAUSE_BONUS * is_trailing_punctuation(words[cut - 1].word[-1]) + pause_s / 2


def _text(words: Sequence[Word]) -> str:
    return visible(join(word.word for word in words))


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def _timing(cue: Sequence[Word], offset_s: float, decimal_separator: str) -> str:
    edges_s = offset_s + cue[0].start, offset_s + cue[-1].end
    return " --> ".join(_timestamp(s).replace(".", decimal_separator) for s in edges_s)


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
