"""SubRip, WebVTT and Advanced SubStation. In each, a user's text stays text."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from wordspan.formats.breaks import Unit
from wordspan.formats.cue_text import is_subtitles, read_cues
from wordspan.formats.cues import Cue, lay_out
from wordspan.formats.document import Document, spells
from wordspan.formats.layout import Layout
from wordspan.formats.retiming import retime, timestamp
from wordspan.formats.tables import label
from wordspan.text.characters import visible

# Neither SubRip nor SubStation has escapes. An invisible word joiner keeps players from seeing a
# tag, an arrow, an entity or a line break. In SubStation any brace opens a tag.
SRT_MARKUP = re.compile(r"<|\{|--(?=>)|&(?=#?\w+;)|\\(?=[Nnh])")
ASS_MARKUP = str.maketrans({"{": "｛", "}": "｝", "\\": "\\\N{WORD JOINER}"})


def write(form: str, document: Document, layout: Layout) -> str:
    source = document.source_text or ""
    if is_subtitles(source):
        cues = list(read_cues(source))
        document = replace(document, source_text="\n".join(cue.text for cue in cues))
        if len(document.channels) == 1 and spells(document.words, document.source_text or ""):
            return _converted(retime(source, cues, document, layout), form)
    cues_to_text = {"srt": _srt, "vtt": _vtt, "ass": _ass}[form]
    return cues_to_text(lay_out(document, layout, with_labels=form == "srt"), layout.highlight)


def _converted(text: str, form: str) -> str:
    if form == (own := "vtt" if text.startswith("WEBVTT") else "srt"):
        return text
    import pysubs2

    return pysubs2.SSAFile.from_string(text, own).to_string(form)


def _srt(cues: Sequence[Cue], highlight: bool) -> str:
    def escaped(text: str) -> str:
        return SRT_MARKUP.sub("\\g<0>\N{WORD JOINER}", text)

    def blocks(cue: Cue, prefix: str) -> Iterator[str]:
        """SubRip has no times inside a cue, so it is repeated for each word."""
        for marked, start_ms, end_ms in (
            _steps(cue) if highlight else [(None, cue.start_ms, cue.end_ms)]
        ):
            texts = ((u is marked, escaped(u.text)) for u in cue.units)
            text = _joined(cue, [f"<u>{t}</u>" if is_marked else t for is_marked, t in texts], "\n")
            if end_ms > start_ms:
                yield f"{timestamp(start_ms, ',')} --> {timestamp(end_ms, ',')}\n{prefix}{text}\n\n"

    before = [None, *(cue.speaker for cue in cues)]
    labels = (label(c.speaker) * (c.speaker != last) for c, last in zip(cues, before, strict=False))
    every: list[str] = []
    for cue, name in zip(cues, labels, strict=True):
        every += blocks(cue, escaped(name))
    return "".join(f"{number}\n{block}" for number, block in enumerate(every, 1))


def _vtt(cues: Sequence[Cue], highlight: bool) -> str:
    blocks = ["WEBVTT\n\n"]
    for cue in cues:
        texts = [html.escape(unit.text, quote=False) for unit in cue.units]
        for index, ((_, before_ms, _), (_, at_ms, _)) in enumerate(pairwise(_steps(cue)), 1):
            if highlight and before_ms < at_ms < cue.end_ms:
                texts[index] = f"<{timestamp(at_ms, '.')}><c>{texts[index]}</c>"
        voice = f"<v {html.escape(visible(cue.speaker), quote=False)}>" if cue.speaker else ""
        timing, text = (
            (timestamp(ms, ".") for ms in (cue.start_ms, cue.end_ms)),
            _joined(cue, texts, "\n"),
        )
        blocks.append(f"{' --> '.join(timing)}\n{voice}{text}\n\n")
    return "".join(blocks)


def _ass(cues: Sequence[Cue], highlight: bool) -> str:
    import pysubs2

    file = pysubs2.SSAFile()
    for cue in cues:
        texts = [
            f"{{\\k{round(end_ms / 10) - round(start_ms / 10)}}}" * highlight
            + unit.text.translate(ASS_MARKUP)
            for unit, start_ms, end_ms in _steps(cue)
        ]
        name = visible(cue.speaker or "").replace(",", "，")  # A comma would end the field.
        text = _joined(cue, texts, r"\N")
        file.append(pysubs2.SSAEvent(cue.start_ms, cue.end_ms, text, name=name))
    return file.to_string("ass")


def _steps(cue: Cue) -> list[tuple[Unit, int, int]]:
    """Each unit, and the time for which it is the one being said."""
    units = cue.units
    starts_ms = [min(cue.start_ms + u.start_ms - units[0].start_ms, cue.end_ms) for u in units]
    return list(zip(units, starts_ms, [*starts_ms[1:], cue.end_ms], strict=True))


def _joined(cue: Cue, texts: Sequence[str], line_break: str) -> str:
    """`texts` has one for each unit."""
    spaces = [
        u.space if index else line_break for line in cue.lines for index, u in enumerate(line)
    ]
    return "".join(space + text for space, text in zip(["", *spaces[1:]], texts, strict=True))
