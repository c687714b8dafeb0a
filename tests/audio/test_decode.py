import tracemalloc

import numpy as np
import pytest

from support.media import NOT_AUDIO, bursts, encode, sndfile, speech
from wordspan import AudioError
from wordspan.audio.reader import WindowReader
from wordspan.audio.source import open_recording
from wordspan.audio.windows import WindowSpec

SPEC = WindowSpec(16_000, 480_000, 1280)


def read(source, sample_rate=None, split=False):
    """The 16 kHz signal of each channel, and the info."""
    with open_recording(source, sample_rate) as recording:
        windows = list(reader := WindowReader(recording, SPEC, split=split))
    channels = dict.fromkeys(window.channel for window in windows)
    return [
        np.concatenate([w.samples for w in windows if w.channel == c]) for c in channels
    ], reader.info


def lag_and_likeness(signal, original):
    """By how many samples `signal` is late, and its correlation with `original` at that lag."""
    size = 2 * max(len(signal), len(original))
    products = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(original, size).conj())
    lag = (int(products.argmax()) + size // 2) % size - size // 2
    return lag, products.max() / np.linalg.norm(signal) / np.linalg.norm(original)


@pytest.mark.parametrize(
    ("container", "codec", "rate", "extras"),
    [
        ("wav", "pcm_s16le", 16_000, {}),
        ("flac", "flac", 96_000, {}),
        ("ogg", "libopus", 48_000, {}),
        ("mp3", "libmp3lame", 44_100, {"layout": "stereo"}),
        ("ipod", "aac", 22_050, {}),
        ("ipod", "alac", 44_100, {}),
        ("webm", "libopus", 48_000, {}),
        ("mp4", "aac", 48_000, {"video": True}),
        ("mov", "aac", 48_000, {"layout": "7.1"}),
        ("matroska", "flac", 32_000, {"layout": "7.1", "video": True}),
        ("caf", "pcm_s24be", 11_025, {}),
        ("wv", "wavpack", 44_100, {}),
    ],
)
def test_each_format_gives_the_same_sound_at_the_same_time(container, codec, rate, extras):
    [signal], info = read(encode(speech(rate), rate, container, codec, **extras))
    lag, likeness = lag_and_likeness(signal, speech())
    assert (info.sample_rate, info.warnings) == (rate, ())
    assert 0 <= info.samples - len(speech(rate)) < 1024  # AAC fills its last frame.
    assert abs(lag) <= 1
    assert likeness > 0.9


@pytest.mark.parametrize(("container", "codec"), [("asf", "wmav2"), ("mpegts", "mp2")])
def test_less_usual_formats_decode(container, codec):
    file = encode(speech(44_100), 44_100, container, codec, layout="stereo")
    assert lag_and_likeness(read(file)[0][0], speech())[1] > 0.9


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_24", "FLOAT", "DOUBLE", "ULAW", "ALAW")),
        *((kind, "PCM_16") for kind in ("AIFF", "RF64", "W64", "AU", "NIST")),
        ("OGG", "VORBIS"),
    ],
)
def test_each_sample_format_keeps_its_level_and_length(kind, subtype):
    [signal], info = read(sndfile(speech(), kind=kind, subtype=subtype))
    assert info.samples == len(speech())
    assert np.std(signal - speech()) < 0.15 * np.std(speech())


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 44_100, 48_000, 192_000])
def test_resampling_shifts_nothing(rate):
    samples = speech(rate, repeats=8) / 4
    samples[37 * rate] = 8
    [signal], _ = read(samples, rate)
    assert (len(signal), signal.argmax()) == (8 * len(speech()), 37 * 16_000)


@pytest.mark.parametrize("channels", [2, 3, 8, 9, 16, 32, 64])
def test_every_channel_counts_in_the_mix_and_comes_apart_in_a_split(channels):
    samples = np.stack([bursts(1, seed) for seed in range(channels)], axis=1)
    file = sndfile(samples, subtype="PCM_24")
    assert np.corrcoef(read(file)[0][0], samples.mean(axis=1))[0, 1] > 0.9999
    assert np.allclose(read(file, split=True)[0], samples.T, atol=1e-5)


@pytest.mark.parametrize("name", ["talk", "talk.mp3", "talk.txt", "talk.m3u8", "http:talk.g722"])
def test_the_name_plays_no_part(tmp_path, name):
    (tmp_path / name).write_bytes(sndfile(speech(), kind="FLAC"))
    assert read(tmp_path / name)[1].samples == len(speech())


@pytest.mark.parametrize("name", ["notes.g722", "notes.gsm", "notes.mp3"])
def test_a_name_does_not_turn_text_into_audio(tmp_path, name):
    (tmp_path / name).write_bytes(NOT_AUDIO["text"][0])
    with pytest.raises(AudioError, match="not audio"):
        read(tmp_path / name)


@pytest.mark.parametrize("case", NOT_AUDIO)
def test_what_is_not_audio_is_refused_with_its_cause(case):
    content, cause = NOT_AUDIO[case]
    with pytest.raises(AudioError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\nother.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(sndfile(speech()))
    with pytest.raises(AudioError):
        read(playlist.encode())


@pytest.mark.parametrize(("rate", "channels", "cause"), [(10, 1, "10 Hz"), (8000, 65, "65 chan")])
def test_absurd_layouts_are_refused(rate, channels, cause):
    with pytest.raises(AudioError, match=cause):
        read(sndfile(np.zeros((100, channels)), rate))


def test_when_the_rate_changes_midway_the_first_one_counts():
    first = encode(speech(44_100), 44_100, "adts", "aac")
    second = encode(speech(22_050), 22_050, "adts", "aac", layout="stereo")
    [signal], info = read(first + second)
    assert info.sample_rate == 44_100
    assert info.samples / 44_100 == pytest.approx(10.1, abs=0.1)
    assert lag_and_likeness(signal[80_000:], speech())[1] > 0.9


def test_damage_is_reported_and_leaves_the_clock_alone():
    whole = encode(speech(repeats=2), 16_000, "ipod", "aac")
    damaged = whole[:10_000] + b"\xff" * 2000 + whole[12_000:]
    [signal], info = read(damaged)
    [warning] = map(str, info.warnings)
    assert "damaged" in warning
    assert lag_and_likeness(signal[79_987:], speech())[0] == 0


def test_samples_that_are_not_numbers_count_as_silence():
    samples = speech()
    samples[[100, 200, 300, 400]] = np.nan, np.inf, 1e38, 1e9
    [signal], info = read(sndfile(samples, subtype="FLOAT"))
    assert np.allclose(signal, speech())
    assert str(info.warnings[0]).startswith("4 samples")


def test_floats_at_the_scale_of_integers_are_valid():
    [signal], info = read(speech() * 32_768, 16_000)
    assert (info.warnings, lag_and_likeness(signal, speech())[1] > 0.99) == ((), True)


def test_memory_does_not_grow_with_the_length():
    def peak_bytes(minutes):
        file = sndfile(np.zeros(minutes * 60 * 22_050, np.int16), 22_050, "FLAC")
        tracemalloc.start()
        with open_recording(file) as recording:
            for _ in WindowReader(recording, SPEC, split=False):
                pass
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(20) < 1.2 * peak_bytes(2)
