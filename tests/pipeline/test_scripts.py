"""Aligning a text that names its speakers."""

import pytest

from support.speech import shared
from wordspan import OptionError, Transcript
from wordspan.audio.sample import PATH, TEXT
from wordspan.formats.reference import read_reference

FIRST, SECOND = "Every word has its place in time.", "Can you hear where it begins?"
TIMES = "00:20.000 --> 00:22.000", "00:23.000 --> 00:25.000"
SCRIPTS = {
    "plain": f"Dr. Reed: {FIRST}\n\nZoë:{SECOND}",
    "labels above": "Dr. Reed:\nEvery word has\nits place in time.\nZoë:\n" + SECOND,
    "srt": f"1\n{TIMES[0]}\nDr. Reed: {FIRST}\n\n2\n{TIMES[1]}\n- Zoë: {SECOND}",
    "vtt": f"WEBVTT\n\n{TIMES[0]}\n<v Dr. Reed>{FIRST}</v>\n<v.loud Zoë>{SECOND}",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_labels_are_speakers_and_no_words(transcriber, name, monkeypatch):
    monkeypatch.setattr("wordspan.inference.voices.load", None)
    transcript = transcriber.align(PATH, SCRIPTS[name], speakers="text")
    assert (transcript.text, transcript.warnings) == (TEXT, ())
    assert [(s.speaker, s.text) for s in transcript.segments] == [
        ("Dr. Reed", FIRST),
        ("Zoë", SECOND),
    ]
    assert Transcript.from_dict(transcript.to_dict()) == transcript
    assert transcript.render("srt").count("Dr. Reed: Every") == (name != "vtt")


def test_labels_that_are_timed_as_words_get_a_warning_that_names_the_option(transcriber):
    text = shared("cases/87d203d/labelled.txt").read_text()
    [warning] = transcriber.align(shared("cases/87d203d/cut-scene.flac"), text).warnings
    assert "speakers=text" in warning


@pytest.mark.parametrize(
    "text",
    ["He said: go.\nShe said: no.", "Note: this\nis\nprose", "At 10:30 we go.\nBy 11:00 too."],
)
def test_prose_is_no_script(text):
    assert not read_reference(text).has_labels


def test_the_option_needs_a_text_with_labels_and_no_clips(transcriber):
    with pytest.raises(OptionError, match="needs lines that start with a label"):
        transcriber.align(PATH, TEXT, speakers="text")
    with pytest.raises(OptionError, match="is for aligning"):
        transcriber.transcribe(PATH, speakers="text")
    with pytest.raises(OptionError, match="left out with speakers=text"):
        transcriber.align(PATH, SCRIPTS["plain"], speakers="text", known_speaker_names=["A"])
