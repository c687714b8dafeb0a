"""A transcript as a Word document. python-docx is slow to import."""

import io
import re
import zipfile

import docx
from docx.document import Document as File
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph as Block

from wordspan.formats import paragraphs
from wordspan.formats.document import Document
from wordspan.formats.layout import Layout
from wordspan.formats.paragraphs import Paragraph
from wordspan.text.characters import is_right_to_left, visible

BODY, TIME, SPEAKER, DOUBTFUL = "Transcript", "Time", "Speaker", "Doubtful"
GREY = RGBColor(0x66, 0x66, 0x66)
NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(-\w{1,8})*", re.ASCII)
MAX_PROPERTY_CHARS = 255


def write(document: Document, layout: Layout) -> bytes:
    file, title = docx.Document(), _in_xml(paragraphs.title(layout))
    language = document.language if LANGUAGE_TAG.fullmatch(document.language or "") else None
    _add_styles(file, language)
    _set_properties(file, title, language)
    file.add_paragraph(title, "Title")
    file.add_paragraph(_in_xml(paragraphs.facts(document)), "Subtitle")
    # Appending looks for the body's end each time, which makes a long text quadratic.
    end = file.add_paragraph()
    for paragraph in paragraphs.paragraphs(document, layout):
        _fill(end.insert_paragraph_before(), paragraph)
    if document.warnings:
        end.insert_paragraph_before(paragraphs.WARNINGS_TITLE, "Heading 1")
    for warning in document.warnings:
        end.insert_paragraph_before(_in_xml(visible(warning)))._p.style = "ListBullet"
    file.element.body.remove(end._p)
    return _packed(file)


def _add_styles(file: File, language: str | None) -> None:
    """So that a reader can restyle, or find, all of a kind at once."""
    body = file.styles.add_style(BODY, WD_STYLE_TYPE.PARAGRAPH)
    body.base_style, body.paragraph_format.space_after = file.styles["Normal"], Pt(8)
    file.styles.add_style(TIME, WD_STYLE_TYPE.CHARACTER).font.color.rgb = GREY
    speaker = file.styles.add_style(SPEAKER, WD_STYLE_TYPE.CHARACTER).font
    speaker.bold = speaker.cs_bold = True
    file.styles.add_style(DOUBTFUL, WD_STYLE_TYPE.CHARACTER)
    if language:
        tags = dict.fromkeys(("val", "eastAsia", "bidi"), language)
        body.element.get_or_add_rPr().append(_element("lang", **tags))


def _set_properties(file: File, title: str, language: str | None) -> None:
    properties = file.core_properties
    for child in list(properties._element):  # The template's author and dates.
        properties._element.remove(child)
    package = file.part.package
    thumbnail = next(key for key, link in package.rels.items() if "thumbnail" in link.reltype)
    del package.rels[thumbnail]  # Of the template.
    properties.title, properties.language = title[:MAX_PROPERTY_CHARS], language or ""


def _fill(block: Block, paragraph: Paragraph) -> None:
    """Styles are set by their ids. Looking one up by its name takes a millisecond."""
    block._p.style = BODY
    if paragraph.is_right_to_left:
        block._p.get_or_add_pPr().append(_element("bidi"))
    _add_run(block, f"[{paragraph.time}]", TIME)
    _add_run(block, " ")
    if paragraph.speaker:
        _add_run(block, f"{paragraph.speaker}:", SPEAKER)
        _add_run(block, " ")
    for run in paragraph.runs:
        if run.is_doubtful:
            _add_run(block, run.space)
        _add_run(block, run.space * (not run.is_doubtful) + run.text, DOUBTFUL * run.is_doubtful)


def _add_run(block: Block, text: str, style: str = "") -> None:
    if not text:
        return
    run = block.add_run()
    run._r.add_t(_in_xml(text))
    if style:
        run._r.style = style
    if style == DOUBTFUL:  # Word allows no highlighter in a style.
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW
    if not text.isascii() and is_right_to_left(text):
        run.font.rtl = True


def _element(tag: str, **attributes: str) -> BaseOxmlElement:
    named = {qn(f"w:{name}"): value for name, value in attributes.items()}
    element: BaseOxmlElement = OxmlElement(f"w:{tag}", named)
    return element


def _in_xml(text: str) -> str:
    return NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def _packed(file: File) -> bytes:
    """Without the time of day, so that the same transcript gives the same bytes."""
    file.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(packed := io.BytesIO(), "w") as plain:
        for name in dated.namelist():
            plain.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return packed.getvalue()
