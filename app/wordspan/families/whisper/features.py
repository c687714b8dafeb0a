"""Whisper's frontend."""

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.mel import apply_filters, power_spectrogram, slaney_filters
from wordspan.families.spec import Audio

LEAST_POWER, RANGE_DECADES = 1e-10, 8.0


def features(samples: Floats, audio: Audio) -> Floats:
    """`[mel frames, n_mels]`, of the audio padded with silence to a whole window."""
    [frames] = audio.buckets
    whole = np.pad(samples, (0, frames * audio.hop_length - len(samples)))
    periodic_hann = np.hanning(audio.win_length + 1)[:-1].astype(np.float32)
    padded = np.pad(whole, audio.n_fft // 2, "reflect")
    power = power_spectrogram(padded, periodic_hann, frames, audio)
    log_mel = np.log10(np.maximum(apply_filters(power, slaney_filters(audio)), LEAST_POWER))
    return np.asarray((np.maximum(log_mel, log_mel.max() - RANGE_DECADES) + 4) / 4, np.float32)
