"""Subtitles: new cues for a transcript, or an aligned file's own."""

from collections.abc import Iterator
from dataclasses import replace

from wordspan.formats.captions import Caption, Span
from wordspan.formats.cue_file import CueFile, is_subtitles, read_cues
from wordspan.formats.cue_writers import WRITERS
from wordspan.formats.cues import Cue, lay_out
from wordspan.formats.document import Document, spells, to_ms
from wordspan.formats.layout import Layout
from wordspan.formats.retiming import retimed_source, spans_ms
from wordspan.formats.speaker_labels import without_labels
from wordspan.text.characters import is_right_to_left


def write(form: str, document: Document, layout: Layout) -> str:
    source = document.source_text or ""
    if is_subtitles(source):
        file = read_cues(source)
        texts = [cue.content.spoken for cue in file.cues]
        if not spells(document.words, "".join(texts)):
            texts = _unlabelled(file)
        if len(document.channels) == 1 and spells(document.words, "".join(texts)):
            return _retimed(file, form, spans_ms(file.cues, texts, document, layout))
        document = replace(document, source_text="\n".join(texts))
    cues = lay_out(document, layout, with_labels=form == "srt")
    offset_ms = to_ms(document.offset_s)
    return WRITERS[form](_caption(cue, offset_ms, bool(layout.highlight)) for cue in cues)


def _caption(cue: Cue, offset_ms: int, highlight: bool) -> Caption:
    spans = list(_spans(cue, offset_ms, highlight))
    is_reversed = is_right_to_left("".join(span.text for span in spans))
    return Caption(cue.start_ms, cue.end_ms, spans, cue.speaker, is_right_to_left=is_reversed)


def _unlabelled(file: CueFile) -> list[str]:
    """Each cue's words, as `speakers=text` leaves them."""
    lines = iter(without_labels([line for cue in file.cues for line in cue.content.lines]))
    return [" ".join(next(lines).text for _ in cue.content.lines) for cue in file.cues]


def _retimed(file: CueFile, form: str, times_ms: list[tuple[int, int]]) -> str:
    if form == file.format:
        return retimed_source(file, times_ms)
    contents = (cue.content for cue in file.cues)
    return WRITERS[form](
        Caption(*span_ms, content.spans, content.speaker, content.alignment)
        for span_ms, content in zip(times_ms, contents, strict=True)
    )


def _spans(cue: Cue, offset_ms: int, highlight: bool) -> Iterator[Span]:
    line_break = ""
    for line in cue.lines:
        for index, unit in enumerate(line):
            start_ms = min(unit.start_ms + offset_ms, cue.end_ms) if highlight else None
            yield Span(unit.text, unit.space if index else line_break, start_ms=start_ms)
        line_break = "\n"
