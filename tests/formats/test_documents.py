"""Word and Markdown, read back by libraries that we didn't write."""

import io
import re

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from support.transcripts import typed
from wordspan import Transcript

TALK = typed("A: How is the knee~ today?", "B: Better.", warnings=["Some speech gave no words."])
MARKUP = st.lists(
    st.sampled_from([*"\\`*_[]()<>#|~$&!-+.:=ab1é", "&amp;", "<b>", "http://a.b", "[hidden]"]),
    min_size=1,
    max_size=8,
).map("".join)


def word_document(transcript, **layout):
    return docx.Document(io.BytesIO(transcript.render("docx", **layout)))


def body(document):
    return [block for block in document.paragraphs if block.style.name == "Transcript"]


def test_a_word_document_has_a_title_turns_and_warnings_in_styles():
    document = word_document(TALK, title="visit.mp3")
    assert [(block.style.name, block.text) for block in document.paragraphs] == [
        ("Title", "visit.mp3"),
        ("Subtitle", "00:00:02 · a-model"),
        ("Transcript", "[00:00:00] A: How is the knee today?"),
        ("Transcript", "[00:00:02] B: Better."),
        ("Heading 1", "Warnings"),
        ("List Bullet", "Some speech gave no words."),
    ]
    properties = document.core_properties
    assert (properties.title, properties.language, properties.author) == ("visit.mp3", "en", "")


@pytest.mark.parametrize(("highlight", "marked"), [(None, ["knee"]), (False, [])])
def test_doubtful_words_are_highlighted_unless_that_is_turned_off(highlight, marked):
    runs = body(word_document(TALK, highlight=highlight))[0].runs
    assert [run.text for run in runs if run.font.highlight_color] == marked
    assert re.findall("<mark>(.*?)</mark>", TALK.render("md", highlight=highlight)) == marked


def test_markdown_escapes_an_emojis_name_and_not_a_time():
    assert TALK.render("md", title=":100:").startswith("# \\:100:\n\n00:00:02 · a-model\n")


def test_arabic_runs_from_right_to_left_in_its_own_language():
    document = word_document(typed("A: كيف حالك اليوم؟", language="ar"))
    [block] = body(document)
    assert "<w:bidi/>" in block._p.xml
    assert [bool(run.font.rtl) for run in block.runs][-1]
    assert 'w:bidi="ar"' in block.style.element.xml


def test_a_long_turn_breaks_only_between_sentences():
    sentences = [" ".join(["Word", *["word"] * (n % 23), "end."]) for n in range(60)]
    blocks = body(word_document(typed("A: " + " ".join(sentences))))
    texts = [block.text.partition("A: ")[2] for block in blocks]
    assert " ".join(texts) == " ".join(sentences)
    assert all(text.endswith("end.") and len(text.split()) <= 150 for text in texts)


@settings(max_examples=40)
@given(st.lists(MARKUP, min_size=1, max_size=5), MARKUP, MARKUP, MARKUP)
def test_a_users_text_stays_text(words, speaker, title, warning):
    rows = [{"word": w, "start": i, "end": i + 1, "speaker": speaker} for i, w in enumerate(words)]
    transcript = Transcript.from_dict(
        {"words": rows, "text": " ".join(words), "warnings": [warning]}
    )
    turn = f"[00:00:00] {speaker}: {' '.join(words)}"
    expected = [title, f"00:00:0{len(words)}", turn, "Warnings", warning]
    assert [p.text for p in word_document(transcript, title=title).paragraphs] == expected
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(transcript.render("md", title=title))
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(child.content for child in inline) for inline in inlines] == expected
    kinds = {child.type for inline in inlines for child in inline}
    assert kinds == {"text", "strong_open", "strong_close"}


def test_the_same_transcript_gives_the_same_bytes_and_control_characters_break_nothing():
    transcript = typed("A: a\x00b \ufffe c\x0b")
    assert transcript.render("docx") == transcript.render("docx")
    assert body(word_document(transcript))[0].text.startswith("[00:00:00] A: a")
