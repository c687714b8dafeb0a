import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.media import bursts, noise, speech, steady_sounds
from wordspan.audio.windows import Windower, WindowSpec

RATE, FRAME = 16_000, 1280
SPEC = WindowSpec(RATE, 30 * RATE, FRAME, overlap_samples=20 * FRAME)


def cut(samples, feed_at=()):
    """The windows that hold audio."""
    windower = Windower(SPEC)
    fed = [w for block in np.split(samples, sorted(feed_at)) for w in windower.feed(block)]
    return [window for window in fed + windower.flush() if len(window.samples)]


def test_audio_that_fits_is_one_window():
    assert [(window.start, window.end) for window in cut(bursts(63)[: 30 * RATE])] == [
        (0, 30 * RATE)
    ]


def test_the_cut_falls_in_the_quietest_pause_of_the_last_third_with_no_overlap():
    samples = bursts(90)
    samples[10 * RATE : 12 * RATE] = 0  # Quieter, but too early.
    samples[23 * RATE : 23 * RATE + 6400] = noise(0.4, 1e-4)
    first, second = cut(samples + np.float32(0.5))  # An offset is not loudness.
    assert 23 < second.start / RATE < 23.4
    assert first.end == second.start


def test_where_no_pause_is_quiet_the_windows_overlap():
    samples = bursts(90)
    first, second = cut(samples + noise(len(samples) / RATE, 0.02, seed=1))
    assert first.end - second.start == 2 * SPEC.overlap_samples


@pytest.mark.parametrize("floor", [0, 1e-3])
def test_long_silence_is_left_out_and_the_clock_is_kept(floor):
    samples = noise(300, floor)
    for start_s in (50, 57 + 100):
        samples[start_s * RATE :][: len(speech())] += speech()
    spans = [(window.start / RATE, window.end / RATE) for window in cut(samples)]
    assert np.array(spans) == pytest.approx(np.array([(49.5, 55.4), (156.5, 162.4)]), abs=0.4)


@pytest.mark.parametrize("name", steady_sounds())
def test_steady_sound_makes_no_window(name):
    assert cut(steady_sounds(40)[name].astype(np.float32)) == []


@pytest.mark.parametrize(("gain", "noise_level"), [(1e-3, 0), (1, 0.1)])
def test_faint_speech_and_speech_under_noise_are_kept(gain, noise_level):
    samples = gain * speech(repeats=2)
    [window] = cut(samples + noise(len(samples) / RATE, noise_level))
    assert len(window.samples) == len(samples)


def test_feeding_goes_on_after_a_flush():
    windower = Windower(SPEC)
    assert windower.flush() == windower.feed(bursts(2)) == []
    assert [window.start for window in windower.flush()] == [0]
    windower.feed(bursts(2))
    assert [window.start for window in windower.flush()] == [12 * FRAME]


@settings(max_examples=25)
@given(
    parts=st.lists(
        st.tuples(st.integers(1, 70), st.integers(0, 40 * RATE)), min_size=1, max_size=3
    ),
    noise_level=st.sampled_from([0, 0.02]),
    feed_at=st.lists(st.integers(0, 100 * RATE), max_size=9),
)
def test_windows_cover_all_speech_however_it_is_fed(parts, noise_level, feed_at):
    clean = np.concatenate([np.pad(bursts(words), (0, pause)) for words, pause in parts])
    samples = clean + noise(len(clean) / RATE, noise_level, seed=1)
    windows, covered = cut(samples, feed_at), np.zeros(len(samples), bool)
    assert [(w.start, w.end) for w in windows] == [(w.start, w.end) for w in cut(samples)]
    for window in windows:
        assert len(window.samples) <= SPEC.max_samples
        assert window.start % FRAME == 0
        assert np.array_equal(window.samples, samples[window.start : window.end])
        covered[window.start : window.end] = True
    assert covered[np.abs(clean) > 0.01].all()
