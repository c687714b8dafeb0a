import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from support.media import noise
from wordspan.audio.windows import Windower, WindowSpec

RATE = 1000
SPEC = WindowSpec(RATE, max_samples=30 * RATE, frame_samples=80)


def cut(samples, feed_at=()):
    windower = Windower(SPEC)
    fed = [w for block in np.split(samples, sorted(feed_at)) for w in windower.feed(block)]
    return fed + windower.flush()


def test_audio_that_fits_is_one_window():
    assert [len(window.samples) for window in cut(noise(30, 0.1, RATE))] == [30 * RATE]


def test_the_cut_falls_in_the_quietest_pause_of_the_last_third():
    samples = noise(45, 0.1, RATE) + 0.5  # An offset is not loudness.
    samples[10_000:12_000] = 0.5  # Quieter, but too early.
    samples[23_000:23_400] = 0.5 + noise(0.4, 0.001, RATE)
    samples[27_000:27_080] = 0.5  # As short as a stop consonant.
    assert 23_100 < cut(samples)[1].start < 23_300


def test_feeding_goes_on_after_a_flush():
    windower = Windower(SPEC)
    assert windower.flush() == windower.feed(noise(1, 0.1, RATE)) == []
    assert [window.start for window in windower.flush()] == [0]
    windower.feed(noise(1, 0.1, RATE))
    assert [window.start for window in windower.flush()] == [RATE]


@given(st.integers(1, 130 * RATE), st.lists(st.integers(0, 130 * RATE), max_size=20))
def test_windows_cover_the_stream_exactly_however_it_is_fed(length, feed_at):
    samples = noise(length / RATE, 0.1, RATE, seed=length)
    windows = cut(samples, feed_at)
    assert [w.start for w in windows] == [w.start for w in cut(samples)]
    assert np.array_equal(np.concatenate([w.samples for w in windows]), samples)
    for window in windows:
        assert 0 < len(window.samples) <= SPEC.max_samples
        assert window.start % SPEC.frame_samples == 0
        assert window.samples[0] == samples[window.start]
