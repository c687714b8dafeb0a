"""Log-mel features: the signal processing that frontends share, and NeMo's frontend."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from wordspan.arrays import Floats
from wordspan.audio.energy import spectra
from wordspan.families.spec import Audio

LOG_GUARD = 2.0**-24
STD_GUARD = 1e-5
# Slaney's scale is linear up to its knee, and logarithmic above it.
KNEE_HZ, KNEE_MEL, LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27
GROUP = 16  # PyTorch draws this many normal values at once, and has another method for fewer.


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


class NemoAudio(Audio):
    flavor: Literal["nemo"]
    preemphasis: float = 0.97
    dither: NonNegativeFloat = 0.0


def nemo_features(samples: Floats, audio: NemoAudio) -> Floats:
    """`[mel frames, n_mels]`. Fewer than two frames have no variance, and count as none."""
    frames = len(samples) // audio.hop_length
    if frames < 2:
        return np.zeros((0, audio.n_mels), np.float32)
    if audio.dither:
        samples = samples + np.float32(audio.dither) * seeded_noise(len(samples))
    emphasised = np.append(samples[0], samples[1:] - np.float32(audio.preemphasis) * samples[:-1])
    symmetric_hann = np.hanning(audio.win_length).astype(np.float32)
    power = power_spectrogram(np.pad(emphasised, audio.n_fft // 2), symmetric_hann, frames, audio)
    log_mel = np.log(apply_filters(power, slaney_filters(audio)) + LOG_GUARD, dtype=np.float64)
    if audio.normalize:
        log_mel = (log_mel - log_mel.mean(axis=0)) / (log_mel.std(axis=0, ddof=1) + STD_GUARD)
    return np.asarray(log_mel, np.float32)


@cache
def slaney_filters(audio: Audio) -> Floats:
    """Each of unit area."""
    top_mel = KNEE_MEL + np.log(audio.sample_rate / 2 / KNEE_HZ) / LOG_STEP
    mels = np.linspace(0, top_mel, audio.n_mels + 2)
    above_knee = np.exp(LOG_STEP * (mels - KNEE_MEL))
    edges_hz = KNEE_HZ * np.where(mels < KNEE_MEL, mels / KNEE_MEL, above_knee)
    areas = (edges_hz[2:] - edges_hz[:-2]) / 2
    return np.asarray(triangular_filters(edges_hz, audio) / areas, np.float32)


def seeded_noise(count: int) -> Floats:
    """`torch.randn(count)` seeded with `count`, so that a clip's dither depends on it alone."""
    # The legacy generator is the standard Mersenne Twister, and numpy keeps its stream fixed.
    draws = np.random.RandomState(count).randint(1 << 32, size=count + 2 * GROUP, dtype=np.uint32)
    return _in_groups(draws, count) if count >= GROUP else _in_pairs(draws, count)


def _in_groups(draws: NDArray[np.uint32], count: int) -> Floats:
    def normal(uniform: Floats) -> Floats:
        halves = uniform.reshape(-1, 2, GROUP // 2)
        return np.stack(_box_muller(halves[:, 0], halves[:, 1]), axis=1).ravel()

    uniform = (draws & 0xFFFFFF).astype(np.float32) / np.float32(1 << 24)
    noise, whole = np.empty(count, np.float32), count - count % GROUP
    noise[:whole] = normal(uniform[:whole])
    if whole < count:
        noise[-GROUP:] = normal(uniform[count : count + GROUP])
    return noise


def _in_pairs(draws: NDArray[np.uint32], count: int) -> Floats:
    high, low = draws[: 2 * GROUP].astype(np.uint64).reshape(-1, 2).T
    uniform = ((high << 32 | low) % (1 << 53)) / (1 << 53)
    pairs = np.stack(_box_muller(uniform[1::2], uniform[::2]), axis=1)
    return pairs.ravel()[:count].astype(np.float32)


def _box_muller(for_radius: NDArray[Any], for_angle: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    radius, angle = np.sqrt(-2 * np.log(1 - for_radius)), 2 * np.pi * for_angle
    return radius * np.cos(angle), radius * np.sin(angle)
