"""Granite's frontend: log-mel energies and their deltas."""

from functools import cache

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.mel import apply_filters, power_spectrogram, triangular_filters
from wordspan.families.spec import Audio

DYNAMIC_RANGE = 8.0  # In log10 units: 80 dB below the clip's loudest bin.


def features(samples: Floats, audio: Audio) -> Floats:
    """`[mel frames, 2 * n_mels]`. The count is even, since the network stacks frames in pairs."""
    frames = len(samples) // audio.hop_length
    frames += frames % 2
    if not frames:
        return np.zeros((0, 2 * audio.n_mels), np.float32)
    shortfall = max(0, (frames - 1) * audio.hop_length + 1 - len(samples))
    padded = np.pad(np.pad(samples, (0, shortfall)), audio.n_fft // 2, "reflect")
    periodic_hann = np.hanning(audio.win_length + 1)[:-1].astype(np.float32)
    spectrogram = power_spectrogram(padded, periodic_hann, frames, audio)
    mel = apply_filters(spectrogram, _htk_filters(audio))
    log_mel = np.log10(np.maximum(mel, 1e-10))
    log_mel = np.maximum(log_mel, log_mel.max() - DYNAMIC_RANGE) / 4 + 1
    edged = np.pad(log_mel, ((1, 1), (0, 0)), "edge")
    return np.hstack([log_mel, (edged[2:] - edged[:-2]) / 2])


@cache
def _htk_filters(audio: Audio) -> Floats:
    # Even steps on the HTK scale are even ratios of (700 Hz + f).
    edges_hz = np.geomspace(700, 700 + audio.sample_rate / 2, audio.n_mels + 2) - 700
    return triangular_filters(edges_hz, audio).astype(np.float32)
