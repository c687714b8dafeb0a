"""NeMo's log-mel frontend."""

from functools import cache

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.dither import seeded_noise
from wordspan.families.mel import apply_filters, power_spectrogram, triangular_filters
from wordspan.families.spec import Audio

LOG_GUARD = 2.0**-24
STD_GUARD = 1e-5
# Slaney's scale is linear up to its knee, and logarithmic above it.
KNEE_HZ, KNEE_MEL, LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def features(samples: Floats, audio: Audio) -> Floats:
    """`[mel frames, n_mels]`. Fewer than two frames have no variance, and count as none."""
    frames = len(samples) // audio.hop_length
    if frames < 2:
        return np.zeros((0, audio.n_mels), np.float32)
    if audio.dither:
        samples = samples + np.float32(audio.dither) * seeded_noise(len(samples))
    emphasised = np.append(samples[0], samples[1:] - np.float32(audio.preemphasis) * samples[:-1])
    symmetric_hann = np.hanning(audio.win_length).astype(np.float32)
    power = power_spectrogram(np.pad(emphasised, audio.n_fft // 2), symmetric_hann, frames, audio)
    log_mel = np.log(apply_filters(power, _slaney_filters(audio)) + LOG_GUARD, dtype=np.float64)
    if audio.normalize:
        log_mel = (log_mel - log_mel.mean(axis=0)) / (log_mel.std(axis=0, ddof=1) + STD_GUARD)
    return np.asarray(log_mel, np.float32)


@cache
def _slaney_filters(audio: Audio) -> Floats:
    """Each of unit area."""
    top_mel = KNEE_MEL + np.log(audio.sample_rate / 2 / KNEE_HZ) / LOG_STEP
    mels = np.linspace(0, top_mel, audio.n_mels + 2)
    edges_hz = KNEE_HZ * np.where(
        mels < KNEE_MEL, mels / KNEE_MEL, np.exp(LOG_STEP * (mels - KNEE_MEL))
    )
    areas = (edges_hz[2:] - edges_hz[:-2]) / 2
    return np.asarray(triangular_filters(edges_hz, audio) / areas, np.float32)
