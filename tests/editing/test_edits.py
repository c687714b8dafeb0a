import logging
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordspan
from support.speech import plain
from support.transcripts import in_every_format, typed
from wordspan import OptionError, edit


@pytest.mark.parametrize(
    ("said", "phrase", "expected"),
    [
        ("I met ANA RUIZ, once.", "Ana Ruiz", "I met [hidden] once."),
        ("José's car", "jose", "[hidden] car"),
        ("the Jones' car", "Jones", "the [hidden] car"),
        ("Ask Ana, um, Ruiz now", "Ana Ruiz", "Ask [hidden] now"),
        ("Ask Ana. Ruiz knows.", "Ana Ruiz", "Ask [hidden] knows."),
        ("Mary-Ann and Maryann", "Mary Ann", "[hidden] and [hidden]"),
        ("Ayşe'nin evi", "Ayse", "[hidden] evi"),
        ("A banana for Ana", "Ana", "A banana for [hidden]"),
        ("I don't know Don", "Don", "I don't know [hidden]"),
        ("call 555-0199 now", "555 0199", "call [hidden] now"),
    ],
)
def test_a_phrase_is_found_however_it_is_written(said, phrase, expected):
    assert edit(typed(f"A: {said}"), hide=[phrase]).text == expected


def test_a_hidden_phrase_is_one_word_with_the_whole_span():
    before = typed("A: Ask Ana Ruiz now")
    hidden = edit(before, hide="Ana Ruiz").words[1]
    assert (hidden.start_sample, hidden.end) == (before.words[1].start_sample, before.words[2].end)


def test_nothing_of_it_stays_in_any_format():
    said = typed(
        "Zyx Quorl: I am Zyx",
        "B: Quorl? Zyx Quorl's here.",
        source_text="I am Zyx\nQuorl? Zyx Quorl's here.\nZyx Quorl waves.",
        warnings=["3 words of the text were not heard: 'Zyx Quo…'", "Zyx Quorl is quiet."],
    )
    for name, content in in_every_format(edit(said, hide=["Zyx Quorl"])):
        assert "zyx" not in content.lower(), name
        assert "quo" not in content.lower().replace("quot", ""), name


@given(st.lists(st.sampled_from(["ana", "Ana,", "ruiz", "um", "the", "Ruiz."]), min_size=1))
def test_what_is_left_holds_no_match_and_keeps_every_invariant(words):
    edited = edit(typed("A: " + " ".join(words)), hide=["ana ruiz", "the the"])
    assert not re.search(
        "ana (um )*ruiz|the (um )*the", " ".join(plain(edited.text.replace("[hidden]", "x")))
    )
    assert " ".join(w.word for w in edited.words) == edited.text
    assert " ".join(s.text for s in edited.segments) == edited.text
    assert wordspan.Transcript.from_dict(edited.to_dict()) == edited


def test_the_log_counts_matches_and_gives_near_misses_their_times(caplog):
    caplog.set_level(logging.INFO, "wordspan")
    edit(typed("A: Catherine met Kathryn and the Catharine~ twins"), hide=["Catherine", "Bob"])
    assert caplog.messages == [
        "'Catherine': 1 hidden.",
        "'Bob' matches nothing.",
        "Near miss at 0.8 s (0:00), not hidden: 'Kathryn' may be 'Catherine'.",
        "Near miss at 2.0 s (0:02), not hidden: 'Catharine' may be 'Catherine'.",
    ]


def test_two_speakers_with_one_name_merge_and_names_may_be_swapped():
    said = typed("A: One.", "B: Two.", "C: Three.")
    merged = edit(said, rename={"A": "Dr. Lee", "B": "Dr. Lee"})
    assert merged.render("text").splitlines()[0] == "Dr. Lee: One. Two."
    swapped = edit(said, rename=["A=B", "B=A"])
    assert [word.speaker for word in swapped.words] == ["B", "A", "C"]


def test_numbers_and_fillers_apply_to_a_saved_answer():
    edited = edit(typed("A: Um, it was twenty five years."), numbers="digits", fillers=False)
    assert edited.text == "It was 25 years."
    assert (edited.words[2].start, edited.words[2].end) == (1.2, 1.9)


@pytest.mark.parametrize("phrase", ["twenty five", "25"])
def test_a_number_is_hidden_as_it_was_said_or_as_it_is_written(phrase):
    said = typed("A: She is twenty five now.")
    assert edit(said, numbers="digits", hide=phrase).text == "She is [hidden] now."


@pytest.mark.parametrize("edits", [{"rename": "A"}, {"rename": "A="}, {"hide": "?!"}])
def test_an_edit_that_makes_no_sense_is_refused_by_name(edits):
    with pytest.raises(OptionError, match=next(iter(edits))):
        edit(typed("A: Hello."), **edits)
