"""The built-in clip, in the shapes in which people send audio."""

import io
from fractions import Fraction

import av
import numpy as np
import soundfile
import soxr

from wordspan.audio.sample import SAMPLE_RATE, read_sample


def speech(rate=SAMPLE_RATE, repeats=1):
    return soxr.resample(np.tile(read_sample(), repeats), SAMPLE_RATE, rate)


def noise(seconds, level, rate=SAMPLE_RATE, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * rate)).astype(np.float32)


def sndfile(samples, rate=SAMPLE_RATE, kind="WAV", subtype=None):
    """Written by libsndfile, which shares no code with our decoder."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def encode(samples, rate, container, codec, *, layout="mono", video=False, options=None):
    """Written by FFmpeg. `samples` is mono, and goes to every channel; `None` means no track."""
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options) as output:
        if video:
            picture = output.add_stream("mpeg4", rate=25, width=32, height=32)
        if samples is not None:
            sound = output.add_stream(codec, rate=rate, layout=layout)
            sound.bit_rate = sound.bit_rate or 96_000
            packed = np.repeat(samples, av.AudioLayout(layout).nb_channels)[None]
            frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            output.mux([*sound.encode(frame), *sound.encode(None)])
        if video:
            image = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            output.mux([*picture.encode(image), *picture.encode(None)])
    return file.getvalue()


NOT_AUDIO = {
    "empty": (b"", "empty"),
    "text": (b"These are the minutes of the meeting.\n" * 200, "not audio"),
    "cut-off wav": (sndfile(speech())[:30], "cut off"),
    "cut-off m4a": (encode(speech(), SAMPLE_RATE, "ipod", "aac")[:2000], "cut off"),
    "header only": (sndfile(speech()[:0]), "empty"),
    "silent film": (encode(None, SAMPLE_RATE, "mp4", None, video=True), "no audio track"),
}


def steady_sounds(seconds=6, rate=SAMPLE_RATE):
    """None of them is speech."""
    t = np.arange(seconds * rate) / rate
    white = noise(seconds, 0.05, rate)
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(1 + np.arange(len(t) // 2 + 1) / 200))
    return {
        "digital silence": 0 * t,
        "an offset": 0 * t + 0.3,
        "hiss": white,
        "hiss after digital silence": white * (t > 1) / 50,
        "faint hiss": white / 1000,
        "pink noise": pink,
        "hum": 0.2 * np.sin(2 * np.pi * 50.03 * t),
        "buzz at 50 Hz": sum(0.1 / k * np.sin(2 * np.pi * 49.98 * k * t) for k in range(1, 40)),
        "buzz at 60 Hz": sum(0.1 / k * np.sin(2 * np.pi * 60.02 * k * t) for k in range(1, 40)),
        "a tone": 0.3 * np.sin(2 * np.pi * 700.02 * t),
        "a click": np.where(t == 2, 0.9, 0),
    }


def music(samples, level, seed=0):
    """Overlapping chords that never fall silent, at a `level` of RMS."""
    t, rng = np.arange(samples) / SAMPLE_RATE, np.random.default_rng(seed)
    notes = 110 * 2 ** (rng.choice([0, 3, 5, 7, 10, 12, 15, 19], (samples // 8000 + 1, 3)) / 12)
    phases = 2 * np.pi * np.cumsum(notes[np.arange(samples) // 8000], axis=0) / SAMPLE_RATE
    sound = sum(np.sin(k * phases).sum(axis=1) / k for k in range(1, 6)) * (1.5 - 2 * t % 1)
    return (sound * level / sound.std()).astype(np.float32)


def bursts(count, seed=0):
    """Stands in for speech: each word is 4 frames of noise, with 2 of quiet before it."""
    gate = np.repeat(np.tile([0.001, 0.001, 1, 1, 1, 1], count), 1280)
    return (noise(len(gate) / SAMPLE_RATE, 0.1, seed=seed) * gate).astype(np.float32)


def film(tracks, container="matroska", *, late_s=0.0, layout="mono", codec="flac"):
    """A picture, and `tracks`: each is samples, a language, and whether it is the default."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        picture = output.add_stream("mpeg4", rate=25, width=32, height=32)
        sounds = [output.add_stream(codec, rate=SAMPLE_RATE, layout=layout) for _ in tracks]
        for sound, (_, language, is_default) in zip(sounds, tracks, strict=True):
            sound.metadata["language"], sound.disposition = language, int(is_default)
        image = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
        output.mux([*picture.encode(image), *picture.encode(None)])
        for sound, (samples, _, _) in zip(sounds, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32(samples).reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, round(late_s * SAMPLE_RATE)
            frame.time_base = Fraction(1, SAMPLE_RATE)
            output.mux([*sound.encode(frame), *sound.encode(None)])
    return file.getvalue()
