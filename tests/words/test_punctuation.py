"""Marks, capitals and warnings, on made-up tokens."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import tokens as made_up
from support.tokens import FRAME, GRANITE, tokens
from wordspan.audio.pcm import PcmFormat
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.families.base import Hypothesis
from wordspan.options import Options
from wordspan.pipeline.live.finals import Finals
from wordspan.pipeline.live.passes import Pass
from wordspan.pipeline.live.sink import LiveSink, StreamConfig
from wordspan.words.doubts import MAX_WARNINGS, doubts
from wordspan.words.word import group

assemble, result_of = (partial(f, cased=True) for f in (made_up.assemble, made_up.result_of))
WINDOW = 100 * FRAME
CONFIG = StreamConfig(
    Bundle("test", GRANITE, Path()), Options(spans="frames"), PcmFormat(24_000), None
)


def sure(text):
    return tokens(*(f" {word}" for word in text.split()), probability=0.99)


@pytest.mark.parametrize(
    ("decoded", "written"),
    [
        ("well i think i'm ready. so are you", "Well I think I'm ready. So are you"),
        ("tutti i bambini sono andati a scuola", "Tutti i bambini sono andati a scuola"),
        ("¿qué? «sí» dijo", "¿Qué? «Sí» dijo"),
        ("iPhone, e.g. mine... or am 3. mai", "iPhone, e.g. mine... or am 3. mai"),
        ("das kostet ca. zehn Euro, d. h. wenig", "Das kostet ca. zehn Euro, d. h. wenig"),
        ("it takes approx. ten days. or more", "It takes approx. ten days. Or more"),
        ('"Really?" she asked. "yes."', '"Really?" she asked. "Yes."'),
        ("2, 2,, no.. yes,. what?, the U.S., etc.,", "2, 2, no. Yes. What? The U.S., etc.,"),
    ],
)
def test_rules_mend_capitals_and_marks(decoded, written):
    assert assemble((0, sure(decoded))).text == written


def test_a_keyword_stays_as_typed_at_a_sentences_start():
    assert assemble((0, sure("yes. npm's slow")), keywords=("npm",)).text == "Yes. npm's slow"


def test_a_common_word_with_a_capital_after_a_pause_ends_the_sentence_before():
    late = [token.shifted(10 * FRAME) for token in sure("We are here")]
    assert assemble((0, [*sure("I am Adam"), *late])).text == "I am Adam. We are here"


@pytest.mark.parametrize(
    ("left", "right", "text"),
    [
        ("Much later.", "is what I give.", "Much later, is what I give."),
        ("It is over.", "Then we left.", "It is over. Then we left."),
        ("It rained,", "And we left.", "It rained, and we left."),
        ("It rained,", "Douglas said.", "It rained, Douglas said."),
    ],
)
def test_a_sentence_goes_on_across_a_cut_if_either_window_says_so(left, right, text):
    assert assemble((0, sure(left)), (WINDOW, sure(right))).text == text


@given(st.lists(st.sampled_from([" a", " i", " We", "b", ".", ",", "?", " 2,", "..", " ß", " «"])))
def test_tokens_still_spell_their_word_and_punctuation_moves_nothing(texts):
    words = result_of((0, tokens(*texts))).words
    assert all(word.text == "".join(t.text.strip() for t in word.tokens) for word in words)
    marked, bare = (assemble((0, tokens(*texts)), punctuation=on) for on in (True, False))
    assert [replace(s, text="") for s in marked.segments] == [
        replace(s, text="") for s in bare.segments
    ]


def live_finals(*hypotheses, configs=(CONFIG, CONFIG)):
    sink, finals = LiveSink(), Finals(CONFIG)
    for index, (hypothesis, config) in enumerate(zip(hypotheses, configs, strict=True)):
        window = Window(index * WINDOW, np.zeros(WINDOW, np.float32))
        recognized = sink.add(window, replace(hypothesis, is_cased=True), config)
        finals.add(Pass(sink, window.end, [recognized]), config)
    finals.flush(Pass(sink, window.end), sent_s=99)
    return finals.take().words


def test_a_live_final_keeps_the_mark_that_the_next_window_supplies():
    words = live_finals(Hypothesis(sure("It is over")), Hypothesis(tokens(".", " Yes")))
    assert [word.text for word in words] == ["It", "is", "over.", "Yes"]


def test_the_earlier_windows_lookahead_says_whether_a_capital_is_a_name():
    first, second = (
        Hypothesis(sure("We met,"), next_word="frank"),
        Hypothesis(sure("Frank as ever")),
    )
    assert live_finals(first, second)[2].text == "frank"
    assert live_finals(replace(first, next_word="Frank"), second)[2].text == "Frank"


@pytest.mark.parametrize(("ahead", "count"), [("was", 1), ("that", 2)])
def test_a_word_that_is_emitted_before_its_cut_comes_once(ahead, count):
    early = [token.shifted(WINDOW - 2 * FRAME) for token in sure("So that")]
    words = live_finals(Hypothesis(early, next_word=ahead), Hypothesis(sure("that was")))
    assert [word.text for word in words] == ["So", *["that"] * count, "was"]


def test_a_stream_whose_rate_changes_keeps_its_first_clock():
    hypotheses = Hypothesis(sure("One two")), Hypothesis(sure("three four"))
    changed = live_finals(*hypotheses, configs=(CONFIG, replace(CONFIG, pcm=PcmFormat(8000))))
    assert changed == live_finals(*hypotheses)


def test_a_stretch_of_low_confidence_is_named_by_its_time():
    unsure = [t.shifted(40 * FRAME) for t in tokens(*[" blah"] * 10, probability=0.4)]
    after = [t.shifted(60 * FRAME) for t in sure("and so on " * 5)]
    [warning] = assemble((0, [*sure("all is well " * 5), *unsure, *after])).warnings
    assert warning.startswith("From 3.2 to 4.0 s, the words are probably wrong")


def test_one_weak_word_or_a_string_of_numbers_gets_no_warning():
    weak = tokens(" Retzwiller", probability=0.2)[0].shifted(9 * FRAME)
    assert assemble((0, [*sure("He lives in"), weak])).warnings == ()
    assert assemble((0, tokens(" Four", " 8", " three", " 2", probability=0.5))).warnings == ()


def test_missed_speech_is_named_unless_another_window_found_it_and_warnings_are_bounded():
    words, second = group(sure("found by the next"))[1], 16_000
    missed = [(10 * n * second, (10 * n + 1) * second) for n in range(100)]
    warnings = list(map(str, doubts(words, missed, ["en"], 1)))
    assert warnings[0].startswith("From 10.0 to 11.0 s on channel 1, there seems to be speech")
    assert len(warnings) == MAX_WARNINGS + 1
    assert warnings[-1].endswith("in 79 more places.")


def test_a_model_without_capitals_gets_none():
    assert made_up.assemble((0, sure("i do. so.")), (WINDOW, sure("yes"))).text == "i do. so. yes"
