"""A file that holds more than its first header says is read to its end."""

import struct
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.media import encode, sndfile, speech
from wordspan.audio.source import open_recording

CLIP_S = len(speech()) / 16_000
WAV = sndfile(speech())
JOINABLE = [
    ("wav", "pcm_s16le"),
    ("aiff", "pcm_s16be"),
    ("w64", "pcm_s16le"),
    ("caf", "pcm_s16be"),
    ("ogg", "libopus"),
    ("ogg", "flac"),
    ("flac", "flac"),
    ("ipod", "alac"),
]
FORMATS = {
    "wav": "pcm_s16le",
    "aiff": "pcm_s16be",
    "flac": "flac",
    "ogg": "libopus",
    "webm": "libopus",
    "ipod": "aac",
    "mp3": "libmp3lame",
}
TAILS = {
    "list": b"LIST" + struct.pack("<I", 5001) + b"INFO" + b"x" * 4997,
    "cut-off list": b"LIST" + struct.pack("<I", 90_000) + b"INFO" + b"xy" * 4000,
    "chunks": (b"iXML" + struct.pack("<I", 3001) + b"<a>" * 1000 + b">\0") * 3,
    "id3v2": b"ID3\x03\0\0\0\0\x20\0" + b"\x89PNG" * 1024,
    "id3v1": b"TAG" + b"\xe9" * 125,
    "ape": b"APETAGEX" + struct.pack("<II", 2000, 5000) + b"\x89PNG" * 1254,
    "zeros": bytes(3_000_001),
    "erased flash": b"\xff" * 70_000,
}


def read(content):
    with open_recording(content) as recording:
        samples = np.concatenate(list(recording.blocks))
        assert recording.warnings == []
        return samples[:, 0], len(samples) / recording.sample_rate


@pytest.mark.parametrize(("container", "codec"), JOINABLE)
def test_files_that_are_joined_are_all_read_whatever_their_rates_and_channels(container, codec):
    mono = encode(speech(48_000), 48_000, container, codec)
    stereo = encode(speech(24_000), 24_000, container, codec, layout="stereo")
    samples, seconds = read(mono + stereo + mono + mono)
    assert seconds == pytest.approx(4 * CLIP_S, abs=0.005)
    for quarter in np.array_split(samples, 4):
        assert quarter.std() > 0.6 * speech().std()


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("webm", "libopus")])
def test_a_file_of_another_format_after_a_wav_is_read(container, codec):
    other = encode(speech(48_000), 48_000, container, codec)
    assert read(WAV + other)[1] == pytest.approx(2 * CLIP_S, abs=0.03)


@pytest.mark.parametrize(("container", "codec"), [("flac", "flac"), ("ogg", "libopus")])
def test_a_wav_after_a_file_that_states_no_size_is_read(container, codec):
    first = encode(speech(48_000), 48_000, container, codec)
    assert read(first + WAV)[1] == pytest.approx(2 * CLIP_S, abs=0.03)


def test_a_file_of_any_format_is_read_after_one_of_any_other():
    files = {name: encode(speech(48_000), 48_000, name, codec) for name, codec in FORMATS.items()}
    for first, second in product(files, repeat=2):
        _, seconds = read(files[first] + files[second])
        assert seconds == pytest.approx(2 * CLIP_S, abs=0.03), (first, second)


@pytest.mark.parametrize("container", ["flac", "ogg", "webm", "ipod", "mp3"])
def test_a_tag_at_the_end_starts_no_file(container):
    file = encode(speech(48_000), 48_000, container, FORMATS[container])
    tag = b"ID3\x03\0\0\0\0\0\x0eTIT2\0\0\0\x04\0\0\0abc"
    assert read(file + tag)[1] == pytest.approx(CLIP_S, abs=0.05)


def test_a_wav_header_in_the_metadata_of_a_flac_starts_no_file():
    flac, info_end = encode(speech(), 16_000, "flac", "flac"), 42
    application_block = b"\x02\0\0\x30riff" + WAV[:44]
    assert read(flac[:info_end] + application_block + flac[info_end:])[1] == CLIP_S


@pytest.mark.parametrize("tail", [*TAILS.values(), b"APETAGEX" + b"\x89PNG" * 5000], ids=len)
def test_tags_and_padding_are_no_audio(tail):
    assert read(WAV + tail)[1] == CLIP_S


@pytest.mark.parametrize("name", sorted(TAILS.keys() - {"cut-off list"}))
def test_tags_and_padding_hide_no_file_after_them(name):
    assert np.array_equal(read(WAV + TAILS[name] + WAV)[0], np.tile(read(WAV)[0], 2))


@pytest.mark.parametrize("counted", [0, 1, 16_000, 40_001])
@pytest.mark.parametrize(
    ("kind", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_U8", "FLOAT", "ULAW")),
        *((kind, "PCM_16") for kind in ("RF64", "W64", "AIFF", "CAF")),
    ],
)
def test_a_header_that_a_recorder_wrote_early_loses_nothing(kind, subtype, counted):
    said = np.insert(speech(), 16_000, np.zeros(8000))  # As with a muted microphone.
    whole, early, empty = (
        sndfile(said[:n], kind=kind, subtype=subtype) for n in (None, counted, 0)
    )
    stale = early[: len(empty)] + whole[len(empty) :]
    samples, expected = read(stale)[0], read(whole)[0]
    assert len(samples) - len(expected) in (0, 1)  # A filling byte may count as a sample.
    assert np.array_equal(samples[: len(expected)], expected)


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_the_space_that_a_crashed_recorder_had_claimed_is_not_read(filler):
    stale = sndfile(speech()[:16_000])[:44] + WAV[44:]
    assert CLIP_S <= read(stale + filler * (40 << 20))[1] < CLIP_S + 33


@pytest.mark.parametrize("head", [WAV[:12], TAILS["chunks"]], ids=len)
def test_a_later_part_that_is_unreadable_is_named(head):
    with open_recording(WAV + head + b"\1\2" * 5000) as recording:
        assert sum(map(len, recording.blocks)) == len(speech())
        assert "damaged at 5.0 s" in str(recording.warnings[0])


@given(st.lists(st.binary(max_size=40) | st.sampled_from([WAV[:44], WAV[:600], b"LIST", b"TAG"])))
def test_whatever_follows_a_file_takes_nothing_from_it(pieces):
    short = sndfile(speech()[8000:9000])
    with open_recording(short + b"".join(pieces)) as recording:
        samples = np.concatenate(list(recording.blocks))[:, 0]
    assert np.array_equal(samples[:1000], read(short)[0])
