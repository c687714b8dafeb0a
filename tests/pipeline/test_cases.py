"""Small public recordings, each of which stands for a kind of fault."""

import re
from itertools import groupby

import numpy as np
import pytest
import soxr

from support.invariants import check_invariants
from support.models import read_16k
from support.speech import chapter_of, plain, shared, speech_set
from wordspan.audio.source import open_recording

RATE = 16_000
LATIN, CONDENSED = "It was written in Latin.", "The work had to be condensed."
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("zeros-between.flac", f"{LATIN} {CONDENSED}"),
        ("surround.flac", "He looked up rather ungraciously, but motioned them to be seated."),
        ("cover-art.flac", LATIN),
        ("beep.flac", ""),
    ],
)
def test_the_words(transcriber, name, text):
    answer = transcriber.transcribe(shared(f"cases/{name}"))
    check_invariants(answer.to_dict())
    assert (plain(answer.text), answer.warnings) == (plain(text), ())


def test_alignment_finds_the_sentence_beside_digital_silence(transcriber):
    answer = transcriber.align(shared("cases/zeros-between.flac"), f"{LATIN} {CONDENSED}")
    assert min(word.confidence for word in answer.words) > 0.8
    assert answer.words[5].start == pytest.approx(5.3, abs=0.2)


def test_a_word_has_one_mark(transcriber):
    words = transcriber.transcribe(shared("cases/repeated.flac")).words
    assert [bool(re.fullmatch(r"\w+[,.]", word.word)) for word in words] == [True] * 6


def test_each_sentence_is_on_its_own_channel_alone(transcriber):
    answer = transcriber.transcribe(shared("cases/bleed.flac"), channels="split")
    assert [(s.channel, " ".join(plain(s.text))) for s in answer.segments] == [
        (0, "she sent me the pages in question before she died"),
        (1, "so i did push this fellow"),
    ]


@pytest.mark.parametrize("name", ["late-audio.mkv", "late-audio.mp4"])
def test_subtitles_keep_to_the_picture(transcriber, name):
    answer = transcriber.transcribe(shared(f"cases/{name}"))
    assert answer.words[0].start < 1
    cue_s = float(re.search(r"00:00:(\S+) -->", answer.render("vtt"))[1])
    assert cue_s == pytest.approx(4.5, abs=0.05)


def test_a_silent_first_track_names_the_other(transcriber):
    [warning] = transcriber.transcribe(shared("cases/second-track.mkv")).warnings
    assert "track 1" in warning
    assert transcriber.transcribe(shared("cases/second-track.mkv"), track=1).text == LATIN


@pytest.mark.parametrize(
    "model", ["transcriber", pytest.param("parakeet_transcriber", marks=pytest.mark.slow)]
)
def test_a_language_that_the_model_lacks_gets_a_warning(request, model):
    warnings = request.getfixturevalue(model).transcribe(shared("speech/wild/phone.amr")).warnings
    assert any(re.match(r"From \S+ to \S+ s, the words are probably wrong", w) for w in warnings)


@pytest.mark.parametrize(
    ("number", "last"), [("0010", "died."), ("0016", "post."), ("0019", "light.")]
)
def test_parakeet_adds_no_word_to_a_tight_cut(parakeet_transcriber, number, last):
    path = shared(f"speech/librispeech/121-127105-{number}.flac")
    word = parakeet_transcriber.transcribe(path).words[-1]
    assert word.word == last
    assert word.end - word.start > 0.3


def test_parakeet_says_nothing_to_a_beep(parakeet_transcriber):
    assert parakeet_transcriber.transcribe(shared("cases/beep.flac")).text == ""


@pytest.mark.parametrize("text", ["457-534", "(457) 534", "45.75.34"])
def test_a_number_is_aligned_digit_by_digit(transcriber, text):
    answer = transcriber.align(shared("speech/digits-short/06.flac"), text)
    assert min(word.confidence for word in answer.words) > 0.95
    assert answer.warnings == ()


def test_a_postcode_is_aligned_in_groups(transcriber):
    path = shared("speech/multilingual/common_voice_fr_17761927.mp3")
    *_, postcode, town = transcriber.align(path, "26 rue d'Elbach, 68210 Retzwiller").words
    assert postcode.confidence > 0.95
    assert town.start == pytest.approx(5.46, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["transcriber", "parakeet_transcriber"])
def test_a_chapters_seams_have_the_marks_of_its_sentences(request, model):
    transcribe, (_, clips) = request.getfixturevalue(model).transcribe, chapter_of("121-127105")
    cuts_s = []
    whole = transcribe(
        np.concatenate(clips), sample_rate=RATE, progress=lambda s, _: cuts_s.append(s)
    )
    seams = [sum(word.start < cut_s for word in whole.words) for cut_s in cuts_s[:-1]]
    # Four of the cuts fall between utterances, and the others in mid-sentence.
    stops = {"yours", "me", "proceed", "loneliness"}
    found = [(whole.words[index - 1].word, whole.words[index].word) for index in seams]
    print(model, found)
    assert len(found) == 9
    assert all((last[-1] in ".?") == first[0].isupper() for last, first in found)
    wrong = [last for last, _ in found if (last[-1] in ".?") != (plain(last)[0] in stops)]
    # Parakeet gets no lookahead, which spoils half as many of its marks as it mends.
    assert wrong in ([[]] if model == "transcriber" else [[], ["sacrifice."]])


@pytest.mark.slow
def test_parakeet_gets_single_digits_in_a_named_language(parakeet_transcriber):
    right = []
    for row in speech_set("digits-short"):
        samples = read_16k(row["audio"])
        for word in row["words"]:
            clip = samples[round(word["start"] * RATE) : round(word["end"] * RATE)]
            text = parakeet_transcriber.transcribe(clip, sample_rate=RATE, language="en").text
            assert text.isascii()
            right.append(plain(text) in ([word["word"]], [str(DIGITS.index(word["word"]))]))
    print(f"{sum(right)} of {len(right)} single digits")
    assert sum(right) >= 2 / 3 * len(right)  # Any bonus for digits makes digits of other words.


def test_each_segment_has_its_own_language(transcriber):
    rows = {row["language"]: row for row in speech_set("multilingual") if row["duration"] > 6}
    rows["en"] = speech_set("aligned")[0]
    order, parts = ["en", "de", "es", "en"], []
    for language in order:
        with open_recording(rows[language]["audio"]) as recording:
            samples = np.concatenate(list(recording.blocks))[:, 0]
        parts += [
            soxr.resample(samples, recording.sample_rate, RATE),
            np.zeros(5 * RATE, np.float32),
        ]
    answer = transcriber.transcribe(np.concatenate(parts), sample_rate=RATE)
    assert [language for language, _ in groupby(s.language for s in answer.segments)] == order


SENTENCES = "She's going to put the ironing things away. But under the circumstances, I doubt if"
BOTH_MODELS = pytest.mark.parametrize("model", ["transcriber", "parakeet_transcriber"])


@pytest.mark.parametrize("name", ["long-wav.wav", "chained.ogg", "microphones.flac"])
def test_no_sentence_is_lost_to_a_files_layout(transcriber, name):
    answer = transcriber.transcribe(shared(f"cases/87d203d/{name}"))
    assert plain(answer.text) == plain(f"{SENTENCES} such an arrangement could be made")
    assert (answer.duration, answer.warnings) == (6.69, ())


@BOTH_MODELS
def test_a_keyword_replaces_no_other_name(request, model):
    path, keywords = shared("cases/87d203d/names.flac"), ["Michelle", "Danielle", "Morton"]
    answer = request.getfixturevalue(model).transcribe(path, keywords=keywords)
    assert plain(answer.text) == plain("I think Michael will call Daniel and Martin tomorrow")


@BOTH_MODELS
def test_a_range_is_not_one_number(request, model):
    path = shared("cases/87d203d/range.flac")
    text = request.getfixturevalue(model).transcribe(path, numbers="digits").text
    assert re.search(r"two,? three,? four,? times|2, 3, 4,? times", text), text


def test_a_unit_is_no_filler(parakeet_transcriber):
    path = shared("cases/87d203d/millimetres.flac")
    assert (
        parakeet_transcriber.transcribe(path, fillers=False).text == "Die Schraube ist 12 mm lang."
    )
