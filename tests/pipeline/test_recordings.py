"""Recordings as people really make them, held to the same standard on both real models."""

import jiwer
import numpy as np
import pytest

from support.invariants import check_invariants
from support.media import music, noise, sndfile, speech, steady_sounds
from support.models import PARAKEET, read_16k
from support.speech import CHAPTERS, chapter_of, plain, shared, speech_set, word_errors
from wordspan.audio.sample import TEXT

RATE = 16_000


@pytest.fixture(scope="module", params=["granite", pytest.param(PARAKEET, marks=pytest.mark.slow)])
def transcribe(request):
    is_parakeet = request.param == PARAKEET
    transcriber = request.getfixturevalue("parakeet_transcriber" if is_parakeet else "transcriber")

    def transcribe(samples, rate=RATE):
        transcript = transcriber.transcribe(sndfile(samples, rate))
        check_invariants(transcript.to_dict())
        return transcript

    transcribe.model = request.param
    return transcribe


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_no_speech_gives_no_words(transcribe, rate):
    sounds = steady_sounds(rate=rate) | {"1 ms": noise(0.001, 0.1, rate)}
    assert {name: transcribe(sound, rate).text for name, sound in sounds.items()} == dict.fromkeys(
        sounds, ""
    )


SHAPES = {
    "at -55 dB": lambda x: x * 10 ** (-55 / 20),
    "on one channel": lambda x: np.stack([0 * x, x], axis=1),
    "with one side inverted": lambda x: np.stack([x, -x], axis=1),
    "on an offset": lambda x: x / 10 + 0.4,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_level_and_wiring_change_no_word(transcribe, shape):
    assert plain(transcribe(SHAPES[shape](speech())).text) == plain(TEXT)


def test_a_faint_speaker_is_recognised_beside_a_loud_one(transcribe):
    assert plain(
        transcribe(np.concatenate([speech(), speech() / 100, speech()])).text
    ) == 3 * plain(TEXT)


def test_ten_minutes_of_silence_change_neither_words_nor_times(transcribe):
    words = transcribe(np.concatenate([speech(), np.zeros(600 * RATE), speech()])).words
    assert plain(" ".join(word.word for word in words)) == 2 * plain(TEXT)
    first, second = np.split(np.array([(word.start, word.end) for word in words]), 2)
    # Parakeet normalises its features over a window, so other silence around a clip moves a frame.
    limit_s = 0.12 if transcribe.model == PARAKEET else 0.1
    assert np.abs(second - first - 600 - len(speech()) / RATE).max() < limit_s


def test_a_tightly_cut_word_is_recognised(transcribe):
    word = transcribe(speech()).words[-1]
    assert plain(transcribe(speech()[word.start_sample : word.end_sample]).text) == ["begins"]


def test_the_space_after_a_full_stop_is_kept(transcribe):
    clip = read_16k(shared("contracts/parakeet-tdt-0.6b-v3/2086-149220-0033.wav"))
    assert "eyes." in [word.word for word in transcribe(clip).words]


def test_no_word_is_lost_or_doubled_at_a_seam_in_music(transcribe):
    sentence = np.append(speech()[4000:41_000], speech()[45_000:73_000])  # No pause is left.
    samples = np.tile(sentence, 9)
    assert plain(transcribe(samples + music(len(samples), 0.015)).text) == 9 * plain(TEXT)


@pytest.mark.slow
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_whole_chapter_loses_no_run_of_words(transcribe, chapter):
    text, clips = chapter_of(chapter)
    texts = (" ".join(plain(t)) for t in (text, transcribe(np.concatenate(clips)).text))
    [chunks] = jiwer.process_words(*texts).alignments
    assert all(c.ref_end_idx - c.ref_start_idx == 1 for c in chunks if c.type == "delete")


@pytest.mark.slow
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_whole_chapter_is_about_as_good_as_its_utterances(transcribe, chapter):
    # Far from any cut, Parakeet has "the" for "a" and "Luc" for "Luke" with more context.
    # Granite's native int8 has "day" for "today", at a confidence of a third.
    more = (2 if transcribe.model == PARAKEET else 1) if chapter == "2830-3979" else 0
    text, clips = chapter_of(chapter)
    apart = " ".join(transcribe(clip).text for clip in clips)
    assert (
        word_errors(text, transcribe(np.concatenate(clips)).text) <= word_errors(text, apart) + more
    )


@pytest.mark.slow
def test_single_digits(transcriber):
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    right = total = 0
    for row in speech_set("digits-short"):
        samples = read_16k(row["audio"])
        for word in row["words"]:
            clip = samples[round(word["start"] * RATE) : round(word["end"] * RATE)]
            hypothesis = plain(transcriber.transcribe(clip, sample_rate=RATE).text)
            right += hypothesis in ([word["word"]], [str(names.index(word["word"]))])
            total += 1
    print(f"{right} of {total} single digits")
    assert right >= 0.95 * total


def transcribe_phrases(transcriber, length, step):
    """The reference and the hypothesis, in phrases that are cut tightly from running speech."""
    for row in speech_set("aligned"):
        samples = read_16k(row["audio"])
        for first in range(0, len(row["words"]) - length + 1, step):
            words = row["words"][first : first + length]
            clip = samples[round(words[0]["start"] * RATE) : round(words[-1]["end"] * RATE)]
            hypothesis = transcriber.transcribe(clip, sample_rate=RATE).text
            yield plain(" ".join(word["word"] for word in words)), plain(hypothesis)


@pytest.mark.slow
def test_phrases_cut_from_running_speech(transcriber):
    right = [
        reference == hypothesis for reference, hypothesis in transcribe_phrases(transcriber, 3, 3)
    ]
    print(f"{sum(right)} of {len(right)} phrases")
    assert np.mean(right) >= 0.68


@pytest.mark.slow
def test_a_word_that_runs_to_the_end_is_recognised(transcriber):
    right = [
        reference[-1:] == hypothesis[-1:]
        for reference, hypothesis in transcribe_phrases(transcriber, 8, 4)
    ]
    print(f"{sum(right)} of {len(right)} last words")
    assert np.mean(right) >= 0.86
