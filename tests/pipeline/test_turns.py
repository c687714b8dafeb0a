"""Cutting a live stream, with no model but the speech detector."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.live import pieces, turns
from support.media import music, noise, speech, steady_sounds
from support.tokens import GRANITE
from wordspan.audio.vad import Vad
from wordspan.audio.windows import Window
from wordspan.pipeline.live.events import SpeechStarted, SpeechStopped
from wordspan.pipeline.live.turns import TurnEnded, TurnSegmenter, VadOptions
from wordspan.pipeline.runner import window_spec

RATE = 16_000
WINDOW_S = 15.36  # The last third of such a window always holds one of the clip's pauses.
SPEC = window_spec(GRANITE.spec, WINDOW_S)


def by_loudness(chunk):
    """A detector that costs nothing."""
    return float(chunk.std() > 0.005)


def deaf(chunk):
    return 0.0


def feed(segmenter, samples, detector):
    chunks = segmenter.add(samples)
    return segmenter.advance(detector and list(map(detector, chunks)))


def cut(samples, size=RATE, options=VadOptions(), detector="silero"):  # noqa: B008
    segmenter, detector = TurnSegmenter(SPEC), Vad() if detector == "silero" else detector
    segmenter.vad_options = options
    cuts = [cut for piece in pieces(samples, size) for cut in feed(segmenter, piece, detector)]
    return cuts + (segmenter.commit() if segmenter.in_turn else segmenter.end_tentative_turn())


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
    for name, sound in steady_sounds(3).items():
        assert all(isinstance(step, TurnEnded) and step.held_events for step in cut(sound)), name
        assert name == "hiss after digital silence" or not cut(sound), name


def test_without_a_detector_sound_starts_and_ends_turns():
    cuts = cut(turns(3) + noise(len(turns(3)) / RATE, 0.003), detector=None)
    assert list(map(type, cuts)) == [SpeechStarted, SpeechStopped, TurnEnded] * 3


@settings(max_examples=25)
@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(0, 900))
def test_whatever_the_detector_misses_no_speech_is_left_out(is_heard, silence_ms):
    said = np.pad(turns(2), (RATE, 0))
    answers = iter(np.resize(np.repeat(is_heard, 10), len(said)))
    options = VadOptions(silence_ms=silence_ms)
    samples = said + noise(len(said) / RATE, 1e-3)
    is_covered = np.zeros(len(said), bool)
    for window in windows_of(cut(samples, RATE, options, lambda _: float(next(answers)))):
        is_covered[window.start : window.end] = True
    assert (said[~is_covered] ** 2).sum() < 0.01 * (said**2).sum()


@pytest.mark.parametrize(
    ("silence_ms", "start_s", "end_s"),
    [(800, 3.3, 3.7), (2000, 3.5, 4.8), (2000, 3.5, 6), (3000, 4.9, 5.8)],
)
def test_a_whisper_in_a_long_closing_silence_reaches_the_model(silence_ms, start_s, end_s):
    samples, first, last = noise(12, 1e-4), round(start_s * RATE), round(end_s * RATE)
    samples[RATE : 3 * RATE] += noise(2, 0.1)
    samples[first:last] += noise(3, 0.004)[: last - first]
    is_covered = np.zeros(len(samples), bool)
    for window in windows_of(cut(samples, RATE, VadOptions(silence_ms=silence_ms), by_loudness)):
        is_covered[window.start : window.end] = True
    assert is_covered[first:last].all()


def test_a_raised_threshold_leaves_out_what_the_detector_does():
    assert cut(turns(1), options=VadOptions(threshold=0.8), detector=deaf) == []


def test_a_shorter_silence_ends_more_turns():
    assert len(windows_of(cut(turns(1), options=VadOptions(silence_ms=100)))) == 2


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0.1, 20), st.floats(0, 2)), min_size=1, max_size=3),
    st.integers(100, 50_000),
    st.none()
    | st.builds(VadOptions, prefix_ms=st.integers(0, 900), silence_ms=st.integers(0, 900)),
)
def test_windows_hold_the_streams_own_samples_whatever_the_pieces(stretches, size, options):
    talk = np.tile(speech()[4000:-4000], 5)
    samples = np.concatenate(
        [np.pad(talk[: round(s * RATE)], (0, round(gap * RATE))) for s, gap in stretches]
    )
    whole, in_pieces = (
        windows_of(cut(samples, s, options, detector=by_loudness)) for s in (len(samples), size)
    )
    assert [(w.start, w.end) for w in whole] == [(w.start, w.end) for w in in_pieces]
    earliest = 0
    for window in whole:
        assert window.start >= earliest
        assert len(window.samples) <= WINDOW_S * RATE
        assert np.array_equal(window.samples, samples[window.start : window.end])
        earliest = window.end - window.overlap


def test_unbroken_speech_is_cut_at_quiet_points_and_none_is_lost():
    samples = np.tile(speech()[3000:-3000], 9)
    windows = windows_of(cut(samples))
    assert len(windows) >= 3
    assert sum(len(window.samples) for window in windows) == len(samples)
    assert all(w.samples[:800].std() < samples.std() / 10 for w in windows[1:])


def test_a_commit_keeps_speech_that_the_detector_missed():
    segmenter = TurnSegmenter(SPEC)
    segmenter.vad_options = VadOptions()
    assert feed(segmenter, speech(), deaf) == []
    (window,) = windows_of(segmenter.commit())
    assert np.array_equal(window.samples, speech())


@pytest.mark.slow
@pytest.mark.parametrize("options", [VadOptions(), None])
def test_memory_does_not_grow_with_the_stream(options):
    talk = speech(repeats=4)
    minute = np.concatenate([talk + music(len(talk), 0.03), noise(40, 0.001)])
    segmenter = TurnSegmenter(SPEC)
    segmenter.vad_options, held = options, []
    tracemalloc.start()
    for _ in range(6):
        for piece in pieces(minute, 8000):
            feed(segmenter, piece, by_loudness)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held) < 3 * 4 * SPEC.max_samples
