"""Finishing made-up words: all at once, as speakers are, or window by window, as a stream is."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.tokens import FRAME, GRANITE
from wordspan.options import Options
from wordspan.pipeline.finisher import Finisher, words_of
from wordspan.pipeline.sink import Recognized
from wordspan.warnings import Kind
from wordspan.words.tokens import Token
from wordspan.words.word import MODEL_RATE, TimedWord

TEXTS = ["We", "left.", "Dr.", "Lee,", "um", "Um,", "twenty", "six", "No.", "5", "why?", "»", "so"]
ENGLISH = "It was a fine day and so we all went for a long walk by the river in the early morning."
GERMAN = "Das ist ein schöner Tag und wir gehen alle zusammen am Fluss spazieren."
RUSSIAN = "Это был прекрасный день и мы все пошли гулять."


def spoken(texts, start=0, gaps=None, probability=0.99):
    """Each word lasts three frames, after its gap in frames."""
    words, end = [], start
    for text, gap in zip(texts, gaps or [1] * len(texts), strict=True):
        start = end + gap * FRAME
        end = start + 3 * FRAME
        token = Token(0, start, end, math.log(probability), text=f" {text}")
        words.append(TimedWord(text, start, end, (token,)))
    return words


def heard(words):
    return Recognized(words, end=words[-1].end + FRAME if words else 0)


def texts_of(segments):
    return [segment.to_segment().text for segment in segments]


@given(
    st.lists(st.tuples(st.sampled_from(TEXTS), st.sampled_from([-1, 0, 1, 2, 12])), min_size=1),
    st.sets(st.integers(0, 30)),
    st.sampled_from([8000, 16_000, 44_100]),
    st.sampled_from([{}, {"spans": "frames"}, {"numbers": "digits", "fillers": False}]),
)
def test_how_words_are_fed_changes_no_segment(pairs, cuts, rate, asked):
    texts, gaps = zip(*pairs, strict=True)
    words, options = spoken(texts, FRAME, gaps), Options(language="en", **asked)
    last_sample = words[-1].end * rate // MODEL_RATE
    at_once, stepwise = (Finisher(GRANITE.spec, options, longest_segment_s=3) for _ in range(2))

    finished = []
    for start, stop in pairwise([0, *sorted(cuts), 10**6]):
        finished += stepwise.add(heard(words[start:stop]), rate)
        stepwise.preview(rate, last_sample, [heard(spoken(["and"], words[-1].end))])
    finished += stepwise.flush(rate, last_sample)

    assert finished == at_once.flush(rate, last_sample, [heard(words)])
    assert all(0 <= word.start < word.end <= last_sample for word in words_of(finished))


def test_a_number_that_a_window_cuts_is_still_one():
    words = spoken(["It", "was", "twenty", "twenty", "six", "then."])
    finisher = Finisher(GRANITE.spec, Options(language="en", numbers="digits"))
    finished = finisher.add(heard(words[:3]), MODEL_RATE)
    finished += finisher.flush(MODEL_RATE, 10**6, [heard(words[3:])])
    assert texts_of(finished) == ["It was 2026 then."]


def test_a_filler_that_a_pause_sets_apart_hands_its_capital_on():
    words = spoken(["Um,", "maybe", "not,", "uh,", "so", "no."], gaps=[1, 20, 1, 20, 20, 1])
    finisher = Finisher(GRANITE.spec, Options(language="en", fillers=False))
    assert texts_of(finisher.flush(MODEL_RATE, 10**6, [heard(words)])) == ["Maybe not,", "so no."]


def test_a_first_short_segment_waits_for_enough_text_to_tell_its_language():
    opening = spoken(["Ja.", "Um", "acht."])
    finisher = Finisher(GRANITE.spec, Options(fillers=False))
    assert finisher.add(heard(opening), MODEL_RATE) == []
    finished = finisher.add(heard(spoken(GERMAN.split() * 2, opening[-1].end)), MODEL_RATE)
    assert texts_of(finished) == ["Ja.", "Um acht.", GERMAN]
    assert {segment.language for segment in finished} == {"de"}


def test_each_turn_has_its_own_language_and_a_short_one_follows_those_before():
    finisher, end, found = Finisher(GRANITE.spec, Options(numbers="digits")), 0, []
    for turn in (GERMAN, ENGLISH, "Six."):
        words = spoken(turn.split(), end)
        end = words[-1].end
        [segment] = finisher.flush(MODEL_RATE, end, [heard(words)])
        found.append((finisher.language, segment.language))
        finisher.start_turn()
    assert found[:2] == [("de", "de"), ("en", "en")]
    assert (segment.language, texts_of([segment])) == ("en", ["6."])


@pytest.mark.parametrize(("is_typed", "kinds"), [(False, [Kind.LOW_CONFIDENCE]), (True, [])])
def test_weak_words_are_doubted_once_unless_the_user_typed_them(is_typed, kinds):
    finisher = Finisher(GRANITE.spec, Options(), is_typed)
    finisher.add(heard(spoken(ENGLISH.split(), probability=0.3)), MODEL_RATE)
    assert [warning.kind for warning in finisher.take_warnings()] == kinds
    assert finisher.take_warnings() == []


def test_a_language_without_rules_is_named_once():
    finisher = Finisher(GRANITE.spec, Options(language="ru", fillers=False))
    finisher.flush(MODEL_RATE, 10**6, [heard(spoken(RUSSIAN.split() * 2))])
    warnings = list(map(str, finisher.take_warnings()))
    assert warnings == ["Fillers are kept in Russian, for which there are no rules."]
