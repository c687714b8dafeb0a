"""An attention decoder hallucinates on silence, so it gets no more than an utterance has."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.energy import STEP_S, activity, runs
from wordspan.audio.vad import CHUNK_SAMPLES, speech_probabilities
from wordspan.audio.windows import Window
from wordspan.backends.machine import lacks_avx2
from wordspan.families.spec import ModelSpec

USUAL_SILENCE_S = 0.6
KEPT_SILENCE_S = 0.32  # A word's edge may be too soft to be detected.
VOICE_PROBABILITY, USUAL_NOISE_S, KEPT_NOISE_S = 0.3, 2.0, 0.8
SPEECH_RANGE_DB, LEAD_STEPS = 30.0, 15
MIN_VOICE_CHUNKS = 4  # Fewer are a click or a breath.


def trim_silence(samples: Floats, spec: ModelSpec) -> Window:
    """Without long silence at either end. Empty when there is nothing else."""
    rate = spec.audio.sample_rate
    active = np.flatnonzero(activity(samples, rate)) * round(STEP_S * rate)
    if not len(active):
        return Window(0, samples[:0])
    first, last = int(active[0]), int(active[-1])
    kept_samples = round(KEPT_SILENCE_S * rate)
    start, end = 0, len(samples)
    if first > USUAL_SILENCE_S * rate:
        start = first - kept_samples
        start -= start % spec.frame_samples  # Tokens stay on the window's grid of frames.
    if len(samples) - last > USUAL_SILENCE_S * rate:
        end = last + kept_samples
    return Window(start, samples[start:end])


def trim_to_voice(samples: Floats, spec: ModelSpec) -> Window:
    """The same for noise and music too, by Silero. Without that, by the level alone."""
    if lacks_avx2() or not len(samples):
        return trim_silence(samples, spec)
    rate = spec.audio.sample_rate
    usual, kept = round(USUAL_NOISE_S * rate), round(KEPT_NOISE_S * rate)
    first = next(_voiced(samples, 0, len(samples)), None)
    if first is None:
        return Window(0, samples[:0])
    # From the end, a few seconds at a time: Silero never hears what lies between.
    stretches = (
        _voiced(samples, max(end - usual, 0), end) for end in range(len(samples), first, -usual)
    )
    last = next(filter(None, (max(found, default=0) for found in stretches)), first)
    start = (first - kept) // spec.frame_samples * spec.frame_samples if first > usual else 0
    return Window(start, samples[start : last + kept if len(samples) - last > usual else None])


def speech_steps(samples: Floats, rate: int) -> NDArray[np.bool_]:
    """For each step of 10 ms: whether it is loud, and near where Silero hears a voice."""
    is_active = activity(samples, rate, SPEECH_RANGE_DB)
    if lacks_avx2():
        return is_active
    is_near, step = np.zeros_like(is_active), round(STEP_S * rate)
    is_voiced = (
        np.fromiter(speech_probabilities(samples, 0, len(samples)), float) >= VOICE_PROBABILITY
    )
    for first, last in runs(is_voiced):
        if last - first >= MIN_VOICE_CHUNKS:
            start, end = (chunk * CHUNK_SAMPLES // step for chunk in (first, last))
            is_near[max(start - LEAD_STEPS, 0) : end] = True
    return is_active & is_near


def _voiced(samples: Floats, start: int, end: int) -> Iterator[int]:
    """Where each chunk with a voice begins."""
    for index, probability in enumerate(speech_probabilities(samples, start, end)):
        if probability >= VOICE_PROBABILITY:
            yield start + index * CHUNK_SAMPLES
