"""Subtitles that are given as a text: their words survive, or their fault is named."""

import html
import json
from itertools import pairwise, product

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.speech import shared
from wordspan import OptionError, Transcript
from wordspan.formats.cue_file import read_cues, read_ms
from wordspan.formats.reference import read_reference

JOINER = "\N{WORD JOINER}"
AS_TYPED = str.maketrans({"｛": "{", "｝": "}", JOINER: None})
# Each has a line that is no timing, a NUL, or no word at all.
REFUSED = {
    "arrows": "line 21",
    "timings-garbage": "line 3",
    "timings-too-long": "line 6",
    "timings-too-short": "line 6",
    "timings-eof": "line 3",
    "nulls": "NUL",
    "text": "NUL",
    "timestamps": "NUL",
}


def aligned(source, unheard=()):
    """As if each word took half a second. Those that are `unheard` take none."""
    reference, words, start = read_reference(source), [], 1.0
    for word in reference.text.split():
        end = start + 0.5 * (word not in unheard)
        words.append({"word": word, "start": start, "end": end, "confidence": float(end > start)})
        start = end
    return Transcript.from_dict({"words": words, "source_text": reference.source_text})


def srt(*texts):
    blocks = (f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{t}\n" for n, t in enumerate(texts, 1))
    return "\n".join(blocks)


def vtt(*texts):
    blocks = (f"00:{n:02}.000 --> 00:{n:02}.900\n{text}\n" for n, text in enumerate(texts))
    return "\n".join(["WEBVTT\n", *blocks])


def shown(rendered, form):
    """Each cue's words."""
    if form == "ass":
        events = pysubs2.SSAFile.from_string(rendered, "ass")
        return [event.plaintext.translate(AS_TYPED).split() for event in events]
    return [cue.content.spoken.split() for cue in read_cues(rendered).cues]


PIECES = ["a", "é", "語", "1984", "{laughs}", "x < y", "z > 3", "<inaudible>", "R&D", "Q&notes"]
PIECES += ["C:\\new", "\\N", "-->", "NOTE", "&#", "{", "}", ",", "10:30:00 - 11:00:00", "\n", " "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda parts: "".join(["w ", *parts]))


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_survives_every_pair_of_formats(texts):
    texts = ["\n".join(filter(str.strip, text.split("\n"))) for text in texts]
    sources = srt(*texts), vtt(*(html.escape(text) for text in texts))
    for source, form in product(sources, ["srt", "vtt", "ass"]):
        assert shown(aligned(source).render(form), form) == [text.split() for text in texts]


@pytest.mark.parametrize("form", ["srt", "vtt", "ass"])
@pytest.mark.parametrize("write", [srt, vtt])
def test_a_blank_line_and_a_last_number_stay_in_their_cue(write, form):
    rendered = aligned(write("One\n\ntwo\n1984", "Three\n\n7")).render(form)
    assert shown(rendered, form) == [["One", "two", "1984"], ["Three", "7"]]
    assert "One\n\n" not in rendered


def test_notes_and_identifiers_are_not_shown_and_voices_are_speakers():
    transcript = aligned(shared("cases/87d203d/marked-up.vtt").read_text())
    lines = transcript.render("srt").splitlines()
    assert lines[2] == "Ann: She's going to put the ironing things away. {sighs}"
    assert (lines[6][:8], lines[6][-9:], len(lines)) == ("Bob: But", "made. R&D", 8)


def test_styles_and_the_place_carry_over():
    transcript = aligned(srt("{\\an8}<I>Go <font color=red>home</font></I> now"))
    assert transcript.render("vtt").endswith(" line:0\n<i>Go home</i> now\n\n")
    assert transcript.render("ass").endswith("{\\an8}{\\i1}Go home{\\i0} now\n")


def test_our_own_highlights_convert_to_their_text():
    words = [{"word": word, "start": n, "end": n + 1} for n, word in enumerate(["Go", "home."])]
    highlighted = Transcript.from_dict({"words": words}).render("vtt", highlight=True)
    assert aligned(highlighted).render("srt").splitlines()[2] == "Go home."


@pytest.mark.parametrize(
    "timing",
    [
        "00:00:02,000 -> 00:00:02,900",
        "00:00:02,000 → 00:00:02,900",
        "00:00:02,000 00:00:02,900",
        "00:00:02:000 --> 00:00:02:900",
        "00:00:02 --> 00:00:03",
        "00:O0:02,000 --> 00:00:02,900",
        "00:00:02,000 -->",
    ],
)
@pytest.mark.parametrize(("cue", "line"), [(1, 4), (2, 8)])
def test_a_mistyped_timing_is_refused_by_its_line(timing, cue, line):
    source = srt("One", "Two").replace(f"00:00:0{cue},000 --> 00:00:0{cue},900", timing)
    with pytest.raises(OptionError, match=f"line {line} .* is no timing"):
        read_reference(f"\r\n\r\n{source}")


def test_a_saved_answer_whose_subtitles_are_mistyped_still_opens():
    source = shared("cases/87d203d/mistyped.srt").read_text()
    answer = {"words": [{"word": "She's", "start": 0, "end": 1}], "source_text": source}
    assert shown(Transcript.from_dict(answer).render("srt"), "srt") == [["She's"]]


def test_the_w3cs_parsing_tests_lose_no_word():
    folder = shared("cases/webvtt")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        source = (folder / name).read_bytes().decode()
        if cause := REFUSED.get(name.removesuffix(".vtt"), "" if expected else "is empty"):
            with pytest.raises(OptionError, match=cause):
                read_reference(source)
            continue
        cues = read_cues(read_reference(source).source_text).cues
        texts = ("".join(span.text for span in cue.content.spans) for cue in cues)
        found = iter(" ".join(texts))  # Text that a player would drop may be kept.
        assert all(char in found for char in expected if char != " "), name


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.sampled_from(["srt", "vtt"]))
def test_no_cue_overlaps_another_whichever_were_cut(is_heard, form):
    source = srt(*("said words" if heard else "cut" for heard in is_heard))
    cues = read_cues(aligned(source, unheard=["cut"]).render(form)).cues
    spans = [(read_ms(cue.timing[1]), read_ms(cue.timing[2])) for cue in cues]
    assert len(spans) == len(is_heard)
    assert all(start < end for start, end in spans)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))


def test_ass_has_times_past_ten_hours():
    words = [{"word": "Late.", "start": 11 * 3600 + 0.5, "end": 11 * 3600 + 2}]
    assert ",11:00:00.50,11:00:02.00," in Transcript.from_dict({"words": words}).render("ass")


def test_an_entity_of_any_length_is_text():
    assert read_reference(vtt("a &#" + "9" * 5000 + ";")).text == "a &#" + "9" * 5000 + ";"
