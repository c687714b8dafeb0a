"""The signal processing that log-mel frontends share."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import spectra
from wordspan.families.spec import Audio


def power_spectrogram(padded: Floats, window: Floats, frames: int, audio: Audio) -> Floats:
    """`[frames, bins]` of a signal that has `n_fft / 2` samples of padding at each end."""
    # The window sits in the middle of its FFT. Moving it to the start changes only the phase.
    margin = (audio.n_fft - len(window)) // 2
    slices = sliding_window_view(padded[margin:], len(window))[:: audio.hop_length][:frames]
    return np.concatenate([*spectra(slices, window * audio.n_fft, audio.n_fft)])


def apply_filters(power: Floats, filters: Floats) -> Floats:
    """`power @ filters`, summed over each filter's own few bins.

    That is quicker than BLAS, and its rounding doesn't depend on the count of threads. In int8,
    the last bit of a feature can change a word.
    """
    by_bin = np.ascontiguousarray(power.T)
    bands = [(weights, np.flatnonzero(weights)) for weights in filters.T]
    return np.stack([np.einsum("b,bt", w[bins], by_bin[bins]) for w, bins in bands], axis=1)


def triangular_filters(edges_hz: NDArray[np.float64], audio: Audio) -> NDArray[np.float64]:
    """`[bins, filters]`, each of height one and spanning three consecutive edges."""
    bins_hz = np.fft.rfftfreq(audio.n_fft, 1 / audio.sample_rate)
    triangles = sliding_window_view(edges_hz, 3)
    return np.stack([np.interp(bins_hz, corners, [0, 1, 0]) for corners in triangles], axis=1)
