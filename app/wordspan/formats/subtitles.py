"""Subtitles: new cues for a transcript, or an aligned file's own."""

from collections.abc import Iterator
from dataclasses import replace

from wordspan.formats.captions import Caption, Span
from wordspan.formats.cue_file import CueFile, is_subtitles, read_cues
from wordspan.formats.cue_writers import WRITERS
from wordspan.formats.cues import Cue, lay_out
from wordspan.formats.document import Document, spells
from wordspan.formats.layout import Layout
from wordspan.formats.retiming import retimed_source, spans_ms


def write(form: str, document: Document, layout: Layout) -> str:
    source = document.source_text or ""
    if is_subtitles(source):
        file = read_cues(source)
        spoken = "\n".join(cue.content.spoken for cue in file.cues)
        if len(document.channels) == 1 and spells(document.words, spoken):
            return _retimed(file, form, document, layout)
        document = replace(document, source_text=spoken)
    cues = lay_out(document, layout, with_labels=form == "srt")
    return WRITERS[form](
        Caption(cue.start_ms, cue.end_ms, list(_spans(cue, layout.highlight)), cue.speaker)
        for cue in cues
    )


def _retimed(file: CueFile, form: str, document: Document, layout: Layout) -> str:
    times_ms = spans_ms(file.cues, document, layout)
    if form == file.format:
        return retimed_source(file, times_ms)
    contents = (cue.content for cue in file.cues)
    return WRITERS[form](
        Caption(*span_ms, content.spans, content.speaker, content.alignment)
        for span_ms, content in zip(times_ms, contents, strict=True)
    )


def _spans(cue: Cue, highlight: bool) -> Iterator[Span]:
    offset_ms, line_break = cue.start_ms - cue.lines[0][0].start_ms, ""
    for line in cue.lines:
        for index, unit in enumerate(line):
            start_ms = min(unit.start_ms + offset_ms, cue.end_ms) if highlight else None
            yield Span(unit.text, unit.space if index else line_break, start_ms=start_ms)
        line_break = "\n"
