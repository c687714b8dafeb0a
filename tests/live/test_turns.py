"""Cutting a live stream, with no model but the speech detector."""

import io
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from support.live import pcm, pieces, turns
from support.media import music, noise, speech, steady_sounds
from support.tokens import GRANITE
from wordspan.assembler import window_spec
from wordspan.audio.pcm import PcmFormat, PcmReader, decode
from wordspan.audio.windows import Window
from wordspan.live.events import SpeechStarted, SpeechStopped
from wordspan.live.stream import WINDOW_S
from wordspan.live.turns import Detection, TurnCutter, TurnEnded

RATE = 16_000
SPEC = window_spec(GRANITE, WINDOW_S)


def by_loudness():
    """A detector that costs nothing."""
    return lambda chunk: float(chunk.std() > 0.005)


def cut(samples, size=RATE, detection=Detection(), **vad):  # noqa: B008
    cutter = TurnCutter(SPEC, **vad)
    cutter.detection = detection
    cuts = [cut for piece in pieces(samples, size) for cut in cutter.feed(piece)]
    return cuts + (cutter.commit() if cutter.in_turn else [])


def windows_of(cuts):
    nested = ([c] if isinstance(c, Window) else getattr(c, "windows", ()) for c in cuts)
    return [window for windows in nested for window in windows]


@pytest.mark.parametrize("gain_db", [0, -30, -55])
def test_silero_finds_each_turn_however_faint(gain_db):
    cuts = cut(turns(3) * 10 ** (gain_db / 20))
    assert list(map(type, cuts)) == [SpeechStarted, SpeechStopped, TurnEnded] * 3
    for index, window in enumerate(windows_of(cuts)):
        start_s, end_s = window.start / RATE - 6 * index, window.end / RATE - 6 * index
        assert -0.4 < start_s < 0.2
        assert 4.75 < end_s < 5.3


def test_steady_sound_starts_no_turn():
    assert [name for name, sound in steady_sounds(3).items() if cut(sound)] == []


def test_a_shorter_silence_ends_more_turns():
    assert len(windows_of(cut(turns(1), detection=Detection(silence_ms=100)))) == 2


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0.1, 20), st.floats(0, 2)), min_size=1, max_size=3),
    st.integers(100, 50_000),
    st.none() | st.builds(Detection, prefix_ms=st.integers(0, 900), silence_ms=st.integers(0, 900)),
)
def test_windows_hold_the_streams_own_samples_whatever_the_pieces(stretches, size, detection):
    talk = np.tile(speech()[4000:-4000], 5)
    samples = np.concatenate(
        [np.pad(talk[: round(s * RATE)], (0, round(gap * RATE))) for s, gap in stretches]
    )
    whole, in_pieces = (
        windows_of(cut(samples, s, detection, make_vad=by_loudness)) for s in (len(samples), size)
    )
    assert [(w.start, w.end) for w in whole] == [(w.start, w.end) for w in in_pieces]
    earliest = 0
    for window in whole:
        assert window.start >= earliest
        assert len(window.samples) <= WINDOW_S * RATE
        assert np.array_equal(window.samples, samples[window.start : window.end])
        earliest = window.end - window.shared


def test_unbroken_speech_is_cut_at_quiet_points_and_none_is_lost():
    samples = np.tile(speech()[3000:-3000], 9)
    windows = windows_of(cut(samples))
    assert len(windows) >= 3
    assert sum(len(window.samples) for window in windows) == len(samples)
    assert all(w.samples[:800].std() < samples.std() / 10 for w in windows[1:])


def test_a_commit_keeps_speech_that_the_detector_missed():
    cutter = TurnCutter(SPEC, lambda: lambda _: 0.0)
    cutter.detection = Detection()
    assert cutter.feed(speech()) == []
    (window,) = windows_of(cutter.commit())
    assert np.array_equal(window.samples, speech())


@pytest.mark.parametrize("detection", [Detection(), None])
def test_memory_does_not_grow_with_the_stream(detection):
    talk = speech(repeats=4)
    minute = np.concatenate([talk + music(len(talk), 0.03), noise(40, 0.001)])
    cutter = TurnCutter(SPEC, by_loudness)
    cutter.detection, held = detection, []
    tracemalloc.start()
    for _ in range(6):
        for piece in pieces(minute, 8000):
            cutter.feed(piece)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held) < 3 * 4 * SPEC.max_samples


@given(st.sampled_from([8000, 16_000, 44_100]), st.integers(1, 3), st.integers(7, 9999))
@settings(max_examples=20)
def test_a_sample_may_be_split_between_pieces(rate, channels, size):
    data = pcm(np.repeat(speech(rate)[: rate // 2], channels))

    def read(parts):
        reader = PcmReader(PcmFormat(rate, channels=channels), RATE)
        return np.concatenate([*map(reader.feed, parts), reader.flush()])

    assert np.array_equal(read([data]), read(pieces(data, size)))
    assert len(read([data])) == RATE // 2


@pytest.mark.parametrize(
    ("encoding", "theirs"),
    [("ulaw", "ULAW"), ("alaw", "ALAW"), ("s16", "PCM_16"), ("s24", "PCM_24"), ("s32", "PCM_32")],
)
def test_every_code_decodes_as_in_libsndfile(encoding, theirs):
    data = bytes(range(256)) * 3
    raw = {"samplerate": 8000, "channels": 1, "format": "RAW", "endian": "LITTLE"}
    expected, _ = soundfile.read(io.BytesIO(data), dtype="float32", subtype=theirs, **raw)
    assert np.array_equal(decode(data, encoding), expected)
