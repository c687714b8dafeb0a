"""The built-in clip, in the shapes in which people send audio."""

import io

import av
import numpy as np
import soundfile
import soxr

from wordspan.bundles.sample import SAMPLE_RATE, read_sample


def speech(rate=SAMPLE_RATE, repeats=1):
    return soxr.resample(np.tile(read_sample(), repeats), SAMPLE_RATE, rate)


def noise(seconds, level, rate=SAMPLE_RATE, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * rate)).astype(np.float32)


def sndfile(samples, rate=SAMPLE_RATE, kind="WAV", subtype=None):
    """Written by libsndfile, which shares no code with our decoder."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def encode(samples, rate, container, codec, *, layout="mono", video=False):
    """Written by FFmpeg. `samples` is mono, and goes to every channel; `None` means no track."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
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
