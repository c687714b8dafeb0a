"""Seeded recordings with gaps, tones, leaks and surround sound, on both real models."""

import av
import numpy as np
import pytest

from support import sounds
from support.invariants import check_invariants
from support.media import film, music
from support.speech import sentences, word_errors

RATE = 16_000
SENTENCES = sentences()


def seeds(quick, count):
    return [pytest.param(n, marks=[pytest.mark.slow] * (n >= quick)) for n in range(count)]


@pytest.fixture(params=["transcriber", "parakeet_transcriber"])
def transcribe(request):
    def transcribe(audio, **options):
        rate = None if isinstance(audio, bytes) else RATE
        answer = request.getfixturevalue(request.param).transcribe(
            audio, sample_rate=rate, **options
        )
        check_invariants(answer.to_dict())
        return answer

    return transcribe


def two_sentences(rng):
    return [SENTENCES[index] for index in rng.choice(len(SENTENCES), 2, replace=False)]


def check_words(text, said):
    """One word may be misheard, but none is missing or added."""
    text = text.replace("to morrow", "tomorrow")  # As Granite's old books spell it.
    assert len(text.split()) == len(said.split()), text
    assert word_errors(said, text) <= 1, text


@pytest.mark.parametrize("seed", seeds(1, 16))
def test_no_sentence_is_lost_beside_digital_silence(transcribe, seed):
    rng = np.random.default_rng(seed)
    (first, a), (second, b) = two_sentences(rng)
    before, between, after = (sounds.silence(seconds) for seconds in rng.uniform(0, 3.9, 3))
    answer = transcribe(np.concatenate([before, a, between, b, after]))
    check_words(answer.text, f"{first} {second}")
    assert answer.warnings == ()


@pytest.mark.parametrize("seed", seeds(1, 8))
@pytest.mark.parametrize("kind", sounds.KINDS)
def test_tones_and_music_give_no_words(transcribe, kind, seed):
    assert transcribe(sounds.sound(kind, seed), language=[None, "en"][seed % 2]).text == ""


@pytest.mark.parametrize("seed", seeds(1, 12))
def test_a_tone_between_two_sentences_adds_no_word(transcribe, seed):
    (first, a), (second, b) = two_sentences(np.random.default_rng(seed))
    between = sounds.sound(sounds.KINDS[seed % len(sounds.KINDS)], seed)[: 4 * RATE]
    check_words(transcribe(np.concatenate([a, between, b])).text, f"{first} {second}")


def leak(samples, rng):
    """Late, or through a room."""
    response = np.zeros(RATE // 3)
    response[rng.choice([0, 40, 400, 3000])] = 1
    response += (
        rng.choice([0, 0.02]) * rng.normal(size=len(response)) * np.logspace(0, -3, len(response))
    )
    size = len(samples) + len(response)
    leaked = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size), size)
    return leaked[: len(samples)] * 10 ** (rng.uniform(-40, -15) / 20)


@pytest.mark.parametrize("seed", seeds(2, 15))
def test_a_leak_gives_no_words_and_two_who_talk_at_once_both_stay(transcribe, seed):
    rng = np.random.default_rng(seed)
    (first, a), (second, b) = two_sentences(rng)
    start = [len(a) + RATE // 2, len(a) // 2, 0][seed % 3]
    length = max(len(a), start + len(b)) + RATE // 2
    a, b = np.pad(a, (0, length - len(a))), np.pad(b, (start, length - start - len(b)))
    call = np.stack([a + leak(b, rng), b + leak(a, rng)], axis=1) + rng.normal(0, 1e-4, (length, 2))
    words = transcribe(call, channels="split").words
    for channel, said in enumerate([first, second]):
        check_words(" ".join(word.word for word in words if word.channel == channel), said)


def test_a_faint_speaker_who_talks_over_a_loud_one_stays(transcribe):
    (_, a), (second, b) = SENTENCES[:2]
    call = np.stack([np.pad(x, (0, 5 * RATE - len(x))) for x in (a, b / 30)], axis=1)
    words = transcribe(call, channels="split").words
    check_words(" ".join(word.word for word in words if word.channel == 1), second)


@pytest.mark.parametrize("seed", seeds(1, 4))
@pytest.mark.parametrize(
    ("layout", "speaking"), [("5.1", "FC"), ("7.1", "FC"), ("3.0", "FC"), ("5.1(side)", "FL FR")]
)
def test_surround_sound_is_mixed_for_its_speech(transcriber, layout, speaking, seed):
    rng = np.random.default_rng(seed)
    (said, speech), _ = two_sentences(rng)
    # Speech in the front pair is stereo in a larger layout, and the other channels hold only hiss.
    level = speech.std() * (rng.uniform(1, 3) if speaking == "FC" else 0)
    channels = [
        speech if channel.name in speaking else music(len(speech), level, seed + index)
        for index, channel in enumerate(av.AudioLayout(layout).channels)
    ]
    samples = np.stack(channels, axis=1) / 4 + rng.normal(0, 1e-4, (len(speech), len(channels)))
    check_words(transcriber.transcribe(film([(samples, "eng", True)], layout=layout)).text, said)
