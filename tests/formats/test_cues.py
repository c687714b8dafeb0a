"""Cues and lines by the trade's rules."""

import re
from itertools import pairwise

import numpy as np
import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.speech import CHAPTERS, chapter_of, speech_set
from wordspan import OptionError, Transcript
from wordspan.text.function_words import LEADING_WORDS

LONG_SENTENCE = (
    "It was the best of all the mornings that we had known that year, and we walked down to the "
    "harbour with our bags and our dog, although nobody had yet told us when the boat would sail."
)
JAPANESE = (
    "明日の会議では新しいプロジェクトのスケジュールについてちょっと相談したいと思っています。"
)


def spoken(text, /, word_s=0.32, **more):
    """An underscore is a word's worth of pause, and `A:` sets the speaker."""
    words, speaker, index = [], None, 0
    for word in text.split() if isinstance(text, str) else text:
        if re.fullmatch("[A-Z]:", word):
            speaker = word[0]
            continue
        span = {"start": round(index * word_s, 3), "end": round((index + 1) * word_s, 3)}
        words += [{"word": word, "speaker": speaker} | span] * (word != "_")
        index += 1
    return Transcript.from_dict({"words": words, "duration": 10_000} | more)


def events(transcript, form="srt", **layout):
    return list(pysubs2.SSAFile.from_string(transcript.render(form, **layout), form))


def cues(transcript, **layout):
    return [event.plaintext.split("\n") for event in events(transcript, **layout)]


def test_the_two_plain_formats():
    words = [
        {"word": "Hi.", "start": 0, "end": 0.08},
        {"word": "Bye.", "start": 3723, "end": 3723.08},
    ]
    transcript = Transcript.from_dict({"words": words, "duration": 3723.5})
    assert transcript.render("srt") == (
        "1\n00:00:00,000 --> 00:00:01,000\nHi.\n\n2\n01:02:02,800 --> 01:02:03,500\nBye.\n\n"
    )
    assert transcript.render("vtt") == (
        "WEBVTT\n\n00:00:00.000 --> 00:00:01.000\nHi.\n\n01:02:02.800 --> 01:02:03.500\nBye.\n\n"
    )
    assert (spoken("").render("srt"), spoken("").render("vtt")) == ("", "WEBVTT\n\n")


def test_a_long_sentence_is_broken_at_its_commas():
    assert [cue[-1].split()[-1] for cue in cues(spoken(LONG_SENTENCE))] == [
        "year,",
        "dog,",
        "sail.",
    ]


def test_slow_speech_is_cut_by_time():
    assert len(cues(spoken("b c d e f g h j k l m n", 0.72))) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Capt. Reed climbed Mt. Hood on Jan. 5.",
        "Tom Reed Jr. joined Acme Inc. last spring.",
        "Wir treffen uns am 3. Oktober um ca. 9 Uhr.",
        "Danach begann der 2. Weltkrieg auch hier.",
    ],
)
def test_abbreviations_and_ordinals_end_no_cue(text):
    assert [" ".join(cue) for cue in cues(spoken(text))] == [text]


def test_a_french_quotation_mark_stays_with_its_words():
    found = cues(spoken("Il a dit : « Vous venez ? » Puis il est parti."))
    assert found == [["Il a dit : « Vous venez ? »"], ["Puis il est parti."]]


def test_japanese_has_short_lines_and_no_break_inside_a_word():
    lines = [line for cue in cues(spoken([*JAPANESE[:-2], JAPANESE[-2:]], 0.12)) for line in cue]
    assert ("".join(lines), max(map(len, lines)) <= 16) == (JAPANESE, True)
    for word in ("プロジェクト", "スケジュール", "ちょっと", "相談", "会議"):
        assert any(word in line for line in lines)


def test_spaces_stay_as_typed_and_an_emoji_with_its_word():
    words = ["Zoom", "の", "会", "議。", "🎉", "OK"]
    assert cues(spoken(words, text="Zoom の会議。 🎉 OK"))[0] == ["Zoom の会議。 🎉"]


def test_a_speaker_has_cues_of_their_own_and_a_label_where_they_begin():
    transcript = spoken("A: Well then B: yes A: we go home now. _ _ _ It is late.")
    assert cues(transcript) == [
        ["A: Well then"],
        ["B: yes"],
        ["A: we go home now."],
        ["It is late."],
    ]
    assert re.findall("<v (.)>", transcript.render("vtt")) == [*"ABAA"]
    assert [event.name for event in events(transcript, "ass")] == [*"ABAA"]


def test_each_word_is_highlighted_when_it_is_said():
    transcript = spoken("Go home now.", 0.5)
    assert re.findall(r"(\S+) -->.*\n.*<u>(.+)</u>", transcript.render("srt", highlight=True)) == [
        ("00:00:00,000", "Go"), ("00:00:00,500", "home"), ("00:00:01,000", "now.")
    ]  # fmt: skip
    vtt = transcript.render("vtt", highlight=True)
    assert "Go <00:00:00.500><c>home</c> <00:00:01.000><c>now.</c>" in vtt
    assert r"{\k50}Go {\k50}home {\k100}now." in transcript.render("ass", highlight=True)


def test_markup_stays_text():
    text = r"<b>R&D</b>-->{\an8}\N"
    transcript = Transcript.from_dict(
        {"words": [{"word": text, "start": 0, "end": 1, "speaker": "<i>,"}]}
    )
    assert r"<v &lt;i&gt;,>&lt;b&gt;R&amp;D&lt;/b&gt;--&gt;{\an8}" in transcript.render("vtt")
    line = transcript.render("srt").splitlines()[2]
    assert line.replace("\N{WORD JOINER}", "") == f"<i>,: {text}"
    assert not re.search(r"</?[bi]|-->|\{\\|\\N", line)
    [event] = events(transcript, "ass")
    assert event.plaintext == event.text
    assert "an8" in event.text


@pytest.mark.parametrize("wrong", [{"lines": 0}, {"line_width": 20.5}, {"max_cps": float("nan")}])
def test_a_wrong_layout_is_refused(wrong):
    with pytest.raises(OptionError, match=next(iter(wrong))):
        spoken("x").render("srt", **wrong)


WORDS = st.sampled_from([*LONG_SENTENCE.split(), "Why?", "x" * 30])
TIMED = st.tuples(WORDS, st.sampled_from([0, 0, 0, 50, 300, 600, 1500, 5000]), st.integers(20, 900))


@given(
    st.lists(TIMED, min_size=1, max_size=80),
    st.integers(30, 60),
    st.integers(1, 3),
    st.integers(2, 8),
)
def test_no_word_is_lost_doubled_or_outside_its_cue(timed, line_width, lines, max_cue_s):
    edges_ms = np.cumsum([[pause, length] for _, pause, length in timed]).reshape(-1, 2).tolist()
    words = [
        {"word": t[0], "start": a / 1000, "end": b / 1000}
        for t, (a, b) in zip(timed, edges_ms, strict=True)
    ]
    found = events(
        Transcript.from_dict({"words": words}),
        line_width=line_width,
        lines=lines,
        max_cue_s=max_cue_s,
    )
    shown = [(text, event) for event in found for text in event.plaintext.split()]
    assert [text for text, _ in shown] == [word["word"] for word in words]
    for (_, event), (start_ms, end_ms) in zip(shown, edges_ms, strict=True):
        assert event.start <= start_ms < end_ms <= event.end <= event.start + 1000 * max_cue_s
        rows = event.plaintext.split("\n")
        assert (len(rows) <= lines, max(map(len, rows)) <= line_width) == (True, True)
    assert all(0 <= b.start - a.end <= 100 or b.start - a.end >= 500 for a, b in pairwise(found))


@pytest.mark.slow
def test_real_speech_keeps_to_the_rules(transcriber):
    audios = [{"audio": np.concatenate(chapter_of(c)[1]), "sample_rate": 16_000} for c in CHAPTERS]
    audios += [{"audio": row["audio"]} for row in speech_set("conversational")]
    count = fast = with_room = 0
    for found in (events(transcriber.transcribe(**audio)) for audio in audios):
        lines = [line for event in found for line in event.plaintext.split("\n")]
        assert max(map(len, lines)) <= 42
        assert [
            line for line in lines[:-1] if line.split()[-1].lower() in LEADING_WORDS["en"]
        ] == []
        assert not any(100 < b.start - a.end < 500 for a, b in pairwise(found))
        for cue, following in pairwise(found):
            count += 1
            fast += len(cue.plaintext) > 20 * cue.duration / 1000
            with_room += (
                20 * cue.duration
                < 1000 * len(cue.plaintext)
                <= 20 * (following.start - 80 - cue.start)
            )
    print(f"Of {count} cues, {fast} pass 20 characters a second; {with_room} of those had room")
    assert with_room <= 0.05 * count


def test_a_reply_that_is_cut_short_appears_early_and_fillers_get_no_cue():
    transcript = spoken(
        "A: Any pain? _ _ _ _ B: No. A: Okay then. _ B: Um, uh. A: Next.", language="en"
    )
    found = events(transcript)
    assert [event.text for event in found] == ["A: Any pain?", "B: No.", "A: Okay then.", "Next."]
    assert min(event.duration for event in found) >= 700
    assert all(a.end <= b.start for a, b in pairwise(found))
