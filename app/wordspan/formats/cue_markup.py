"""The text of one SubRip or WebVTT cue. Only tags that players know are markup: `x < y` is text."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from wordspan.formats.captions import Span
from wordspan.formats.speaker_labels import Line

TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}[.,]\d{1,3}"
STYLES = ("b", "i", "u")
HTML_TAG = r"</?(?:[bius]|br ?/?|(?:font|span)(?:\s[^<>]*+)?)>"
SRT_TAG = re.compile(rf"({HTML_TAG}|<{TIME}>|\{{\\[^{{}}\n]*+\}})", re.IGNORECASE)
VTT_TAG = re.compile(rf"({HTML_TAG}|<{TIME}>|</?(?:[bciuv]|lang|ruby|rt)(?:[.\s][^<>]*+)?>)")
TAG_PARTS = re.compile(r"<(/?)([a-zA-Z]*)\S*?(?:\s(.*))?>", re.DOTALL)
ALIGNMENT = re.compile(r"\\an([1-9])")
# WebVTT's may lack the semicolon, as HTML's may. SubRip has none, but many of its files do.
ENTITY = r"&(#\d{1,7}(?!\d)|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,31})"
SRT_ENTITY, VTT_ENTITY = re.compile(f"{ENTITY};"), re.compile(f"{ENTITY};?")


@dataclass(frozen=True)
class CueText:
    spans: list[Span]
    lines: list[Line]
    """What is spoken, and so without ruby text. Each voice starts one."""
    alignment: str

    @property
    def spoken(self) -> str:
        return " ".join(line.text for line in self.lines if line.text)

    @property
    def speaker(self) -> str | None:
        """Of a cue that names just one."""
        voices = {line.speaker for line in self.lines if line.speaker}
        return voices.pop() if len(voices) == 1 else None


@dataclass(frozen=True)
class _Run:
    text: str
    styles: str
    is_ruby: bool
    voice: str | None


def read_markup(text: str, *, is_vtt: bool) -> CueText:
    tag, entity = (VTT_TAG, VTT_ENTITY) if is_vtt else (SRT_TAG, SRT_ENTITY)
    parts = tag.split(text)
    texts, tags = [_unescaped(part, entity) for part in parts[::2]], parts[1::2]
    runs = list(_runs(texts, tags))
    spans = [
        Span("".join(f"({run.text})" if run.is_ruby else run.text for run in alike), styles=styles)
        for styles, alike in groupby(runs, lambda run: run.styles)
    ]
    alignment = ALIGNMENT.search("".join(tags))
    return CueText(spans, list(_lines(runs, entity)), alignment[1] if alignment else "")


def _lines(runs: list[_Run], entity: re.Pattern[str]) -> Iterator[Line]:
    for voice, own in groupby(runs, lambda run: run.voice):
        text = "".join(run.text for run in own if not run.is_ruby)
        speaker = " ".join(_unescaped(voice or "", entity).split()) or None
        for row in filter(str.strip, text.split("\n")):
            yield Line(" ".join(row.split()), speaker)


def _runs(texts: list[str], tags: list[str]) -> Iterator[_Run]:
    """There is a tag between each two texts."""
    styles, is_ruby, voice = set[str](), False, None
    for tag, text in zip(["", *tags], texts, strict=True):
        closes, name, annotation = _parts_of(tag)
        if name in STYLES:
            styles = styles - {name} if closes else styles | {name}
        elif name in ("rt", "ruby"):
            is_ruby = name == "rt" and not closes
        elif name == "v":
            voice = annotation
        shown = f"\n{text}" if name == "br" else text
        if shown:
            yield _Run(shown, "".join(sorted(styles)), is_ruby, voice)


def _parts_of(tag: str) -> tuple[bool, str, str]:
    """Whether it closes, its name, and its annotation."""
    parts = TAG_PARTS.fullmatch(tag)
    if not parts:
        return False, "", ""
    return bool(parts[1]), parts[2].lower(), " ".join((parts[3] or "").split())


def _unescaped(text: str, entity: re.Pattern[str]) -> str:
    """Our own SubRip has word joiners for escapes."""
    return entity.sub(lambda found: html.unescape(found[0]), text).replace("\N{WORD JOINER}", "")
