"""SubRip, WebVTT and Advanced SubStation. In each, a user's text stays text."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from wordspan.formats.captions import Caption, Span, timestamp
from wordspan.formats.tables import label
from wordspan.text.characters import visible

# Neither SubRip nor SubStation has escapes. An invisible word joiner keeps players from seeing a
# tag, an arrow, an entity or a line break. In SubStation any brace opens a tag.
SRT_MARKUP = re.compile(r"<|\{(?=\\|\w:)|--(?=>)|&(?=#?\w+;)|\\(?=[Nnh])")
ASS_MARKUP = str.maketrans({"{": "｛", "}": "｝", "\\": "\\\N{WORD JOINER}"})
ASS_HEADER = """\
[Script Info]
WrapStyle: 0
ScaledBorderAndShadow: yes
Collisions: Normal
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, \
Bold, Italic, Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, \
Alignment, MarginL, MarginR, MarginV, Encoding
Style: Default,Arial,20,&H00FFFFFF,&H000000FF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,2,2,2,\
10,10,10,1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""


def to_srt(captions: Iterable[Caption]) -> str:
    blocks: list[str] = []
    speaker = None
    for caption in captions:
        prefix = _srt_escaped(label(caption.speaker)) if caption.speaker != speaker else ""
        prefix = prefix and _direction_mark(caption) + prefix
        speaker = caption.speaker
        for start_ms, end_ms, text in _srt_steps(caption):
            if text and end_ms > start_ms:
                blocks.append(f"{_timing(start_ms, end_ms, ',')}\n{prefix}{text}\n\n")
    return "".join(f"{number}\n{block}" for number, block in enumerate(blocks, 1))


def _srt_steps(caption: Caption) -> Iterator[tuple[int, int, str]]:
    """SubRip has no times inside a cue, so it is repeated for each highlighted word."""
    texts = [_tagged(_srt_escaped(span.text), span) for span in caption.spans]
    steps = _steps(caption)
    if not steps:
        yield caption.start_ms, caption.end_ms, _joined(caption, texts)
    for index, (start_ms, end_ms) in enumerate(steps):
        marked = [*texts[:index], f"<u>{texts[index]}</u>", *texts[index + 1 :]]
        yield start_ms, end_ms, _joined(caption, marked)


def _srt_escaped(text: str) -> str:
    return SRT_MARKUP.sub("\\g<0>\N{WORD JOINER}", text)


def to_vtt(captions: Iterable[Caption]) -> str:
    blocks = ["WEBVTT\n\n"]
    for caption in captions:
        texts = [_tagged(html.escape(span.text, quote=False), span) for span in caption.spans]
        for index, (before_ms, at_ms) in enumerate(_steps(caption), 1):
            if before_ms < at_ms < caption.end_ms:
                texts[index] = f"<{timestamp(at_ms, '.')}><c>{texts[index]}</c>"
        speaker = html.escape(visible(caption.speaker or ""), quote=False)
        voice = f"<v {speaker}>" if speaker else ""
        timing = _timing(caption.start_ms, caption.end_ms, ".")
        setting = " line:0" if caption.alignment in ("7", "8", "9") else ""
        blocks.append(f"{timing}{setting}\n{voice}{_joined(caption, texts)}\n\n")
    return "".join(blocks)


def to_ass(captions: Iterable[Caption]) -> str:
    rows = [ASS_HEADER]
    for caption in captions:
        texts = [_ass_styled(span) for span in caption.spans]
        for index, (start_ms, end_ms) in enumerate(_steps(caption)):
            texts[index] = f"{{\\k{_to_cs(end_ms) - _to_cs(start_ms)}}}{texts[index]}"
        place = f"{{\\an{caption.alignment}}}" if caption.alignment else ""
        text = _joined(caption, texts, line_break=r"\N")
        name = visible(caption.speaker or "").replace(",", "，")  # A comma would end the field.
        times = f"{_ass_time(caption.start_ms)},{_ass_time(caption.end_ms)}"
        rows.append(f"Dialogue: 0,{times},Default,{name},0,0,0,,{place}{text}\n")
    return "".join(rows)


def _ass_styled(span: Span) -> str:
    text = span.text.translate(ASS_MARKUP)
    for style in span.styles:
        text = f"{{\\{style}1}}{text}{{\\{style}0}}"
    return text


def _ass_time(ms: int) -> str:
    minutes, rest_cs = divmod(_to_cs(ms), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{rest_cs // 100:02}.{rest_cs % 100:02}"


def _to_cs(ms: int) -> int:
    return (ms + 5) // 10


def _tagged(text: str, span: Span) -> str:
    for style in span.styles:
        text = f"<{style}>{text}</{style}>"
    return text


def _timing(start_ms: int, end_ms: int, decimal_mark: str) -> str:
    return f"{timestamp(start_ms, decimal_mark)} --> {timestamp(end_ms, decimal_mark)}"


def _steps(caption: Caption) -> list[tuple[int, int]]:
    """For each highlighted word, the time for which it is the one being said."""
    starts_ms = [span.start_ms for span in caption.spans if span.start_ms is not None]
    if not starts_ms:
        return []
    return list(pairwise([caption.start_ms, *starts_ms[1:], caption.end_ms]))


def _joined(caption: Caption, texts: Sequence[str], line_break: str = "\n") -> str:
    """`texts` has one for each span. No line is blank, as that would end the cue."""
    whole = "".join(span.space + text for span, text in zip(caption.spans, texts, strict=True))
    lines = (line.replace("\t", " ").strip() for line in whole.splitlines())
    mark = _direction_mark(caption)
    return line_break.join(mark + visible(line) + mark for line in lines if line)


def _direction_mark(caption: Caption) -> str:
    """For both ends of a line. Some players go by its first letter, and others put a last full stop
    on the right.
    """
    return "\N{RIGHT-TO-LEFT MARK}" * caption.is_right_to_left


WRITERS: dict[str, Callable[[Iterable[Caption]], str]] = {
    "srt": to_srt,
    "vtt": to_vtt,
    "ass": to_ass,
}
