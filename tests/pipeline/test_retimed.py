"""An aligned text keeps its author's lines, and subtitles keep all but their times."""

import codecs
import re
from itertools import pairwise

import pysubs2
import pytest

from support.speech import shared
from wordspan import OptionError, Transcript
from wordspan.audio.sample import PATH

SRT = """7
00:00:20,000 --> 00:00:21,000 X1:40
{\\an8}<i>Every word
has its</i>

8
00:00:21,100 --> 00:00:22,000
place in time.

9
00:00:22,300 --> 00:00:22,500
♪

10
00:00:23,000 --> 00:00:25,000
- Can you hear where it begins?
"""
VTT = """WEBVTT - drifted

NOTE kept as it is

first
00:20.000 --> 00:22.000 line:0
<v Ana>Every <00:20.300>word has its place in&nbsp;time.

00:23.000 --> 00:25.000
<c.loud>Can you hear where it begins?</c>
"""
TIME = re.compile(r"[\d:]+[.,]\d{3}")


def cues(transcript, form="srt"):
    return pysubs2.SSAFile.from_string(transcript.render(form), form)


def test_line_breaks_become_cue_breaks_and_change_no_word(transcriber):
    lines = ["Every word has", "its place in time. Can", "you hear where it begins?"]
    transcript = transcriber.align(PATH, "\r\n".join(lines) + "\r\n")
    assert [cue.text for cue in cues(Transcript.from_dict(transcript.to_dict()))] == lines
    assert transcript.words == transcriber.align(PATH, " ".join(lines)).words


@pytest.mark.parametrize(
    ("form", "source", "firsts"), [("srt", SRT, "Every place Can"), ("vtt", VTT, "Every Can")]
)
def test_subtitles_are_retimed_cue_for_cue(transcriber, form, source, firsts):
    saved = (codecs.BOM_UTF8.decode() + source + "\n\n").replace("\n", "\r\n")
    transcript = transcriber.align(PATH, saved)
    assert TIME.sub("", transcript.render(form)) == TIME.sub("", source)
    starts = [round(1000 * w.start) for w in transcript.words if w.word in firsts.split()]
    found = cues(transcript, "ass")
    assert [cue.start for cue in found if cue.text != "♪"] == pytest.approx(starts, abs=10)
    assert all(a.start < a.end <= b.start for a, b in pairwise(found))
    assert found[-1].end <= 5000


def test_corrected_words_keep_their_cues(transcriber):
    answer = transcriber.align(PATH, SRT).to_dict()
    answer["words"][0]["word"] = "Each"
    assert [cue.text for cue in cues(Transcript.from_dict(answer))][:2] == [
        "Each word has its",
        "place in time.",
    ]


def test_subtitles_without_words_are_refused(transcriber):
    with pytest.raises(OptionError, match="is empty"):
        transcriber.align(PATH, "WEBVTT\n")


def test_the_cues_of_a_scene_that_was_cut_share_its_pause(transcriber):
    source = shared("cases/87d203d/cut-scene.srt").read_text()
    transcript = transcriber.align(shared("cases/87d203d/cut-scene.flac"), source)
    found = cues(transcript)
    assert TIME.sub("", transcript.render("srt")).strip() == TIME.sub("", source).strip()
    assert all(a.start < a.end <= b.start for a, b in pairwise(found))
    assert found[-1].start == round(
        1000 * next(w for w in transcript.words if w.word == "But").start
    )


@pytest.mark.parametrize("dash", ["—", "–", "--", "…"])
def test_a_dash_without_spaces_parts_two_words(transcriber, dash):
    text = shared("cases/87d203d/dash.txt").read_text().strip().replace("—", dash)
    transcript = transcriber.align(shared("cases/87d203d/dash.flac"), text)
    away, but = transcript.words[7:9]
    assert (away.word, but.word, transcript.text) == (f"away{dash}", "but", text)
    assert but.start - away.end > 0.2
