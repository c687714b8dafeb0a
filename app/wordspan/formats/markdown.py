"""A transcript in Markdown. Doubtful words are in HTML's `mark`, which the syntax itself lacks."""

import re

from wordspan.formats import paragraphs
from wordspan.formats.document import Document
from wordspan.formats.layout import Layout
from wordspan.formats.paragraphs import Paragraph, Run
from wordspan.text.characters import visible

# CommonMark's, and what GitHub adds: tables, strikeouts, maths, mentions, bare links and emoji,
# of which a time's minutes are none.
MARKUP = re.compile(r"[\\`*_\[\]<>#|~$@&^{}]|==|:(?=//|(?!\d\d:)\w+:)|(?<=www)\.")
LIST_START = re.compile(r"^(\d*)([-+.)])")


def write(document: Document, layout: Layout) -> str:
    blocks = [f"# {_escaped(paragraphs.title(layout))}", _escaped(paragraphs.facts(document))]
    blocks += map(_paragraph, paragraphs.paragraphs(document, layout))
    if document.warnings:
        items = (LIST_START.sub(r"\1\\\2", _escaped(visible(w).strip())) for w in document.warnings)
        blocks += [f"## {paragraphs.WARNINGS_TITLE}", "\n".join(f"- {item}" for item in items)]
    return "\n\n".join(blocks) + "\n"


def _paragraph(paragraph: Paragraph) -> str:
    """The time comes first, so that no user's text starts a line."""
    mark = "\N{RIGHT-TO-LEFT MARK}" * paragraph.is_right_to_left
    name = f"**{_escaped(paragraph.speaker.strip())}:** " if paragraph.speaker else ""
    return f"{mark}[{paragraph.time}] {name}{''.join(map(_run, paragraph.runs))}"


def _run(run: Run) -> str:
    text = _escaped(run.text)
    return run.space + (f"<mark>{text}</mark>" if run.is_doubtful else text)


def _escaped(text: str) -> str:
    """The one bracket that is ours stays readable. Nothing that follows can make it a link."""
    escaped = MARKUP.sub(r"\\\g<0>", text)
    return re.sub(r"\\\[hidden\\\](?![(:])", "[hidden]", escaped)
