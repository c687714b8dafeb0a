import av
import numpy as np
import pytest

from support.media import music, noise, speech
from wordspan.audio.level import levelled
from wordspan.audio.mix import Mixer


def decibels(samples):
    return 20 * np.log10(samples.std() + 1e-9)


def test_ordinary_speech_is_left_as_it_is():
    samples = speech() + noise(len(speech()) / 16_000, 1e-3)
    assert np.array_equal(levelled(samples, 16_000), samples)


@pytest.mark.parametrize("gain", [10 ** (-55 / 20), 32_768])
def test_speech_at_an_unusual_level_is_brought_back(gain):
    loudest_syllable = max(map(decibels, np.array_split(levelled(gain * speech(), 16_000), 55)))
    assert -32 < loudest_syllable < 1


def test_a_faint_speaker_is_raised_from_the_first_word_and_a_loud_one_is_not():
    loud, faint = np.split(levelled(np.append(speech(), speech() / 200), 16_000), 2)
    assert decibels(loud) == pytest.approx(decibels(speech()), abs=0.5)
    assert decibels(faint[:12_000]) > decibels(speech()[:12_000]) - 20


def test_the_noise_in_a_pause_is_not_raised():
    samples = np.concatenate([speech(), np.zeros(48_000, np.float32), speech()])
    samples += noise(len(samples) / 16_000, 0.003)
    assert np.array_equal(levelled(samples, 16_000)[85_000:120_000], samples[85_000:120_000])


@pytest.mark.parametrize("gains", [(1, -1), (-0.9, 1), (1, 1), (1, -1, -1, 1)])
def test_an_inverted_channel_does_not_cancel(gains):
    mixer, channels = Mixer(len(gains)), np.outer(gains, speech()).astype(np.float32)
    mixed = np.concatenate([mixer.mix(block) for block in np.array_split(channels, 9, axis=1)])
    assert np.allclose(np.abs(mixed), np.abs(speech()) * np.abs(gains).mean(), atol=1e-6)


@pytest.mark.parametrize("offset", [0, 1e-3])
def test_digital_silence_beside_speech_with_an_offset_stays_silent(offset):
    silence, said = np.zeros(3 * 16_000, np.float32), speech() + np.float32(offset)
    samples = levelled(np.concatenate([said, silence, said / 10]), 16_000)
    assert np.abs(samples[len(said) + 1600 :][: len(silence) - 3200]).max() < 2e-3


def mixed(channels, layout, block=32_768):
    mixer = Mixer(len(channels), [channel.name for channel in av.AudioLayout(layout).channels])
    blocks = np.split(np.float32(channels), range(block, len(channels[0]), block), axis=1)
    return np.concatenate([mixer.mix(block) for block in blocks])


@pytest.mark.parametrize("bleed", [0, 0.03, 0.2])
@pytest.mark.parametrize("layout", ["3.0", "quad", "5.0", "5.1", "7.1"])
def test_each_of_a_recorders_microphones_is_as_loud_in_the_mix(layout, bleed):
    count = av.AudioLayout(layout).nb_channels
    turns = np.kron(bleed + (1 - bleed) * np.eye(count), speech())
    hiss = [noise(turns.shape[1] / 16_000, 1e-3, seed=seed) for seed in range(count)]
    levels_db = list(map(decibels, np.split(mixed(turns + hiss, layout), count)))
    assert max(levels_db) - min(levels_db) < 10  # A film puts 26 to 36 dB between them.


@pytest.mark.parametrize("layout", ["3.0", "5.1", "7.1"])
def test_a_films_dialogue_keeps_its_gain_over_the_music(layout):
    count, said = av.AudioLayout(layout).nb_channels, speech(repeats=3)
    channels = [music(len(said), 2 * said.std(), seed) for seed in range(count)]
    channels[2] = said
    assert np.corrcoef(mixed(channels, layout), said)[0, 1] > 0.97


@pytest.mark.parametrize(("layout", "pair"), [("3.0", [0, 1]), ("5.1", [4, 5])])
def test_a_person_on_two_channels_is_as_loud_as_one_on_the_centre(layout, pair):
    count, said = av.AudioLayout(layout).nb_channels, np.pad(speech(), (0, 18_304))
    gains = np.zeros((count, 2))
    gains[2, 0], gains[pair, 1] = 1, (1, 0.5)
    hiss = [noise(2 * len(said) / 16_000, 1e-3, seed=seed) for seed in range(count)]
    centre_db, pair_db = map(decibels, np.split(mixed(np.kron(gains, said) + hiss, layout), 2))
    assert pair_db > centre_db - 3


def test_a_film_keeps_its_gain_over_music_on_one_side_and_after_an_effect():
    said = speech(repeats=3)
    levels = said.std() * np.array([2, 0.7, 0.2, 0, 0.5, 0.5])
    channels = np.stack([noise(len(said) / 16_000, x, seed=i) for i, x in enumerate(levels)])
    channels[2] += said
    channels[4, :8000] += noise(0.5, 0.8)
    assert np.corrcoef(mixed(channels, "5.1")[32_768:], said[32_768:])[0, 1] > 0.95
