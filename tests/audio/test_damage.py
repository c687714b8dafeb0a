"""A file that is not whole says so, and one that is whole says nothing."""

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
    "aiff": ("aiff", "pcm_s16be"),
}


def made(name):
    return encode(speech(48_000, repeats=4), 48_000, *FORMATS[name])


def read(content):
    with open_recording(content) as recording:
        return sum(map(len, recording.blocks)) / recording.sample_rate, recording.warnings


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
