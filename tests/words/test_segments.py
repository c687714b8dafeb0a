import re
from dataclasses import replace

import pytest

from support.tokens import FRAME, assemble, tokens
from wordspan.words.subtitles import to_srt, to_vtt

LONG_SENTENCE = (
    "It was the best of all the mornings that we had known that year, and we walked down to the "
    "harbour with our bags and our dog, although nobody had yet told us when the boat would sail."
)


def spoken(text, frames_a_word=4):
    """An underscore is a word's worth of pause."""
    padding = [""] * (frames_a_word - 1)
    pieces = [p for word in text.split() for p in ("" if word == "_" else f" {word}", *padding)]
    return assemble((0, tokens(*pieces)))


def segments(text):
    return [segment.text for segment in spoken(text).segments]


def test_segments_end_at_sentence_ends():
    assert segments('Go. Why? "Now!" So, yes') == ["Go.", "Why?", '"Now!"', "So, yes"]
    assert segments("はい。 いいえ") == ["はい。", "いいえ"]


def test_segments_end_at_pauses_but_not_at_breaths():
    assert segments("one _ two _ _ _ three") == ["one two", "three"]


@pytest.mark.parametrize("text", ["Ask Dr. Lee.", "John F. Kennedy spoke.", "The U.S. team won."])
def test_an_abbreviation_ends_no_sentence(text):
    assert segments(text) == [text]


def test_unbroken_speech_is_cut_at_its_longest_gap():
    found = spoken("la " * 70 + "_ " + "da " * 70).segments
    assert [set(segment.text.split()) for segment in found] == [{"la"}, {"da"}]


def test_a_segment_spans_its_words_and_averages_their_confidence():
    sure, unsure = tokens(" a", probability=0.9), tokens("", " b", probability=0.5)
    [segment] = assemble((0, sure + unsure)).segments
    assert (segment.start_sample, segment.end_sample, segment.confidence) == (0, 2 * FRAME, 0.7)


def test_the_two_subtitle_formats():
    transcript = assemble((0, tokens(" Hi.")), (3723 * 16_000, tokens(" Bye.")), samples=2**30)
    assert to_srt(transcript.words) == (
        "1\n00:00:00,000 --> 00:00:00,080\nHi.\n\n2\n01:02:03,000 --> 01:02:03,080\nBye.\n\n"
    )
    assert to_vtt(transcript.words) == (
        "WEBVTT\n\n00:00:00.000 --> 00:00:00.080\nHi.\n\n01:02:03.000 --> 01:02:03.080\nBye.\n\n"
    )


def test_no_words_make_empty_subtitles():
    assert (to_srt(spoken("").words), to_vtt(spoken("").words)) == ("", "WEBVTT\n\n")


def cues(transcript):
    blocks = to_srt(transcript.words).strip().split("\n\n")
    return [block.split("\n")[2:] for block in blocks]


def test_a_long_sentence_becomes_cues_of_two_short_lines_broken_at_its_commas():
    found = cues(spoken(LONG_SENTENCE))
    assert " ".join(line for cue in found for line in cue) == LONG_SENTENCE
    assert all(len(cue) <= 2 and max(map(len, cue)) <= 42 for cue in found)
    assert [cue[-1].split()[-1] for cue in found] == ["year,", "dog,", "sail."]


def test_slow_speech_is_cut_by_time():
    assert len(cues(spoken("a b c d e f g h i j k l", frames_a_word=9))) == 2


def test_markup_stays_text():
    transcript = spoken("x")
    word = replace(transcript.words[0], word=r"<b>R&D</b>-->{\an8}")
    transcript = replace(transcript, words=(word,))
    assert r"&lt;b&gt;R&amp;D&lt;/b&gt;--&gt;{\an8}" in to_vtt(transcript.words)
    [[line]] = cues(transcript)
    assert line.replace("\N{WORD JOINER}", "") == word.word
    assert not re.search(r"</?b|-->|\{\\", line)
