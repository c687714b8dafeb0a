import pytest

from support.tokens import FRAME, assemble, tokens
from wordspan.words.segments import split


def spoken(text, frames_a_word=4):
    """An underscore is a word's worth of pause."""
    padding = [""] * (frames_a_word - 1)
    pieces = [p for word in text.split() for p in ("" if word == "_" else f" {word}", *padding)]
    return assemble((0, tokens(*pieces)))


def segments(text):
    return [segment.text for segment in spoken(text).segments]


def test_segments_end_at_sentence_ends():
    assert segments('Go. Why? "Now!" So, yes') == ["Go.", "Why?", '"Now!"', "So, yes"]
    assert segments("No. Ask me. Peter knows.") == ["No.", "Ask me.", "Peter knows."]
    assert segments("はい。 いいえ") == ["はい。", "いいえ"]


def test_segments_end_at_pauses_but_not_at_breaths():
    assert segments("one _ two _ _ _ three") == ["one two", "three"]


@pytest.mark.parametrize(
    "text",
    ["Ask Dr. Lee.", "John F. Kennedy spoke.", "The U.S. team won.", "Capt. Reed left Mt. Hood."],
)
def test_an_abbreviation_ends_no_sentence(text):
    assert segments(text) == [text]


def test_unbroken_speech_is_cut_at_its_longest_gap():
    found = spoken("la " * 70 + "_ " + "da " * 70).segments
    assert [set(segment.text.split()) for segment in found] == [{"la"}, {"da"}]


def test_a_segment_spans_its_words_and_averages_their_confidence():
    sure, unsure = tokens(" a", probability=0.9), tokens("", " b", probability=0.5)
    [segment] = assemble((0, sure + unsure)).segments
    assert (segment.start_sample, segment.end_sample, segment.confidence) == (0, 2 * FRAME, 0.7)


def test_a_caller_may_ask_for_shorter_segments():
    words = spoken("la " * 8 + "_ " + "da " * 8).words
    assert split(words) == [slice(0, 16)]
    assert split(words, longest_s=4.0) == [slice(0, 8), slice(8, 16)]
