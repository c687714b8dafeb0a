"""A file that is not whole says so, and one that is whole says nothing."""

import io

import av
import numpy as np
import pytest

from support.media import encode, sndfile, speech
from wordspan.audio.source import open_recording

FORMATS = {
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "aac": ("adts", "aac"),
    "opus": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
    "wav": ("wav", "pcm_s16le"),
    "w64": ("w64", "pcm_s16le"),
    "au": ("au", "pcm_s16be"),
    "aiff": ("aiff", "pcm_s16be"),
}


def made(name):
    return encode(speech(48_000, repeats=4), 48_000, *FORMATS[name])


def read(content):
    with open_recording(content) as recording:
        seconds = sum(map(len, recording.blocks)) / recording.sample_rate
        return seconds, list(map(str, recording.warnings))


@pytest.mark.parametrize("name", FORMATS)
def test_a_missing_end_is_reported(name):
    whole = made(name)
    assert read(whole)[1] == []
    seconds, warnings = read(whole[: len(whole) * 6 // 10 + 7])
    assert any(f"{seconds:.1f} s" in warning for warning in warnings)


@pytest.mark.parametrize("name", ["flac", "mp3", "aac", "opus", "webm"])
@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
def test_damage_in_the_middle_is_reported(name, filler):
    whole = made(name)
    middle, size = len(whole) // 2, len(whole) // 20
    seconds, warnings = read(whole[:middle] + filler(size) + whole[middle + size :])
    assert "damaged" in warnings[0]
    if name not in ("flac", "aac"):  # These two don't tell how much is gone.
        assert seconds == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    "tail", [b"TAG" + b"\xe9" * 125, b"APETAGEX" + b"\x89PNG" * 5000, bytes(1000)], ids=len
)
def test_tags_and_padding_at_the_end_are_no_damage(tail):
    assert read(made("mp3") + tail)[1] == []


def test_cover_art_and_a_title_that_is_not_utf8_are_no_damage():
    def frame(name, body):
        return name + len(body).to_bytes(4) + bytes(2) + body

    picture = b"\0image/png\0\x03\0\x89PNG\r\n\x1a\n" + bytes(9000)
    frames = frame(b"TIT2", b"\x03Caf\xe9") + frame(b"APIC", picture)
    tag = b"ID3\x03\0\0" + bytes(len(frames) >> shift & 127 for shift in (21, 14, 7, 0)) + frames
    assert read(tag + made("mp3")) == read(made("mp3"))


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_piped_wav_has_no_length_and_is_whole(size):
    wav = bytearray(sndfile(speech()))
    wav[4:8] = wav[40:44] = size.to_bytes(4, "little")
    assert read(bytes(wav)) == (len(speech()) / 16_000, [])


def test_a_browsers_webm_has_no_duration_and_is_whole():
    content = encode(speech(48_000), 48_000, "webm", "libopus", options={"live": "1"})
    with open_recording(content) as recording:
        assert recording.expected_s is None
    assert read(content) == (pytest.approx(5, abs=0.03), [])


def test_a_cut_off_video_is_reported():
    whole = encode(speech(), 16_000, "matroska", "flac", video=True)
    assert read(whole)[1] == []
    assert "cut off" in read(whole[: len(whole) // 2])[1][-1]


def restamped(late_ms):
    """Ten seconds in packets of 20 ms. `late_ms` gives each one's delay, or `None` to lose it."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as output:
        stream = output.add_stream("pcm_s16le", rate=16_000, layout="mono")
        for index in (index for index in range(500) if late_ms(index) is not None):
            frame = av.AudioFrame.from_ndarray(np.ones((1, 320), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 16_000, 320 * index + 16 * late_ms(index)
            output.mux(stream.encode(frame))
    return file.getvalue()


def test_timestamps_that_jitter_are_no_damage():
    assert read(restamped(lambda index: max(120 - 10 * ((index - 9) % 50), 0))) == (10, [])


def test_small_losses_add_up_and_are_reported():
    seconds, [warning] = read(restamped(lambda index: None if index % 50 in (7, 8, 9) else 0))
    assert (seconds, "damaged" in warning) == (pytest.approx(10, abs=0.2), True)


def test_a_gap_too_long_to_fill_says_how_early_later_times_are():
    seconds, warnings = read(restamped(lambda index: 600_000 * (index >= 250)))
    assert (seconds, "535.0 s early" in warnings[1]) == (75, True)
