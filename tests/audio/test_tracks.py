import numpy as np
import pytest

from support.media import SAMPLE_RATE, encode, film, noise, sndfile, speech
from wordspan import OptionError
from wordspan.audio.pcm import PcmFormat, PcmReader
from wordspan.audio.source import open_recording
from wordspan.options import Options

# Each track is as many seconds long as its number, and one more.
DUBBED = film(
    [(noise(1, 0.1), "eng", False), (noise(2, 0.1), "fre", True), (noise(3, 0.1), "deu", False)]
)


def read(content, track=None):
    with open_recording(content, track=Options.parse({"track": track}).track) as recording:
        return np.concatenate(list(recording.blocks)), recording


def test_the_default_track_is_used_and_the_others_are_listed():
    samples, recording = read(DUBBED)
    [warning] = map(str, recording.warnings)
    assert len(samples) == 2 * SAMPLE_RATE
    assert "track 0 (eng), track 1 (fre), track 2 (deu). Only track 1 " in warning


@pytest.mark.parametrize(
    ("track", "number"),
    [(0, 0), ("2", 2), ("en-GB", 0), ("fr", 1), ("FRA", 1), ("ger", 2), ("german", 2)],
)
def test_a_track_is_picked_by_its_number_or_its_language(track, number):
    samples, recording = read(DUBBED, track)
    assert (len(samples), recording.warnings) == ((number + 1) * SAMPLE_RATE, [])


@pytest.mark.parametrize(
    ("track", "cause"),
    [(3, "It has: track 0"), ("it", "It has: track 0"), (-1, "from 0"), ("1.5", "from 0")],
)
def test_a_track_that_is_not_there_is_refused(track, cause):
    with pytest.raises(OptionError, match=cause) as refusal:
        read(DUBBED, track)
    assert refusal.value.option == "track"


@pytest.mark.parametrize("late_s", [0, 0.5, 7])
@pytest.mark.parametrize(
    ("container", "codec"), [("matroska", "flac"), ("mp4", "aac"), ("mpegts", "mp2")]
)
def test_the_offset_puts_the_sound_back_on_the_pictures_clock(container, codec, late_s):
    click = np.where(np.arange(2 * SAMPLE_RATE) == SAMPLE_RATE, 0.9, 0)
    samples, recording = read(film([(click, "eng", True)], container, late_s=late_s, codec=codec))
    found_s = recording.offset_s + np.abs(samples).argmax() / SAMPLE_RATE
    assert found_s == pytest.approx(late_s + 1, abs=0.04)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "mp3"), ("webm", "libopus"), ("ipod", "aac")]
)
def test_audio_alone_has_no_offset(container, codec):
    assert read(encode(speech(), SAMPLE_RATE, container, codec))[1].offset_s == 0


@pytest.mark.parametrize("sizes", [[100], [1_500_000], [700_000, 700_000]])
@pytest.mark.parametrize("kind", ["flac", "aac", "mp3"])
def test_tags_in_front_change_nothing(kind, sizes):
    container = {"aac": "adts"}.get(kind, kind)
    content = (
        sndfile(speech(), kind="FLAC")
        if kind == "flac"
        else encode(speech(), SAMPLE_RATE, container, kind)
    )
    tags = b"".join(
        b"ID3\x04\0\0"
        + bytes(size >> 7 * i & 127 for i in (3, 2, 1, 0))
        + np.random.default_rng(0).bytes(size)
        for size in sizes
    )
    samples, recording = read(tags + content)
    assert np.array_equal(samples, read(content)[0])
    assert recording.warnings == []


@pytest.mark.parametrize("chunk_bytes", [6, 1001, 10**6])
def test_a_live_stream_with_one_side_inverted_does_not_cancel_itself(chunk_bytes):
    mono = np.rint(speech()[:SAMPLE_RATE] * 32767)
    data = np.stack([mono, -mono], axis=1).astype("<i2").tobytes()
    reader = PcmReader(PcmFormat(SAMPLE_RATE, channels=2), SAMPLE_RATE)
    chunks = (data[start : start + chunk_bytes] for start in range(0, len(data), chunk_bytes))
    mixed = np.concatenate([*map(reader.feed, chunks), reader.flush()])
    assert reader.samples == len(mixed) == len(mono)
    assert np.allclose(mixed, mono / 32768, atol=1e-6)
