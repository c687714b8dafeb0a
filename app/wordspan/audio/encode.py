"""Writing samples to a file that holds nothing else: no tags, pictures or video."""

from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.recording import Recording
from wordspan.errors import OptionError, one_of

# By suffix: FFmpeg's container and codec. That of PCM follows the recording's own samples.
ENCODINGS = {
    "wav": ("wav", ""),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "m4a": ("ipod", "aac"),
    "ogg": ("ogg", "libopus"),
    "opus": ("ogg", "libopus"),
}
PCM_CODECS = {"s16": "pcm_s16le", "s24": "pcm_s24le", "s32": "pcm_s32le", "dbl": "pcm_f64le"}
BITS_PER_SAMPLE = 2  # Of a lossy codec.


def encode(blocks: Iterable[Floats], like: Recording, out: IO[bytes], suffix: str) -> None:
    """At the rate of `like`, and with its channels."""
    import av  # Slow to import.

    container, codec = ENCODINGS[one_of("audio_format", suffix.lower(), list(ENCODINGS))]
    codec, rate = codec or PCM_CODECS.get(like.sample_type, "pcm_f32le"), like.sample_rate
    if codec == "flac" and like.sample_type in ("s32", "dbl"):
        raise OptionError("FLAC would round this recording's samples. Use wav.", "audio_format")
    sample_type = "s16" if like.sample_type == "s16" else "dbl" if "pcm_f" in codec else "s32"
    layout, options = _layout(like), {"fflags": "+bitexact", "rf64": "auto"}
    with av.open(out, "w", format=container, container_options=options) as file:
        try:
            stream: Any = file.add_stream(codec, rate, layout=layout)
            stream.bit_rate = BITS_PER_SAMPLE * rate * like.channels
            if codec == "flac":
                stream.format = sample_type
            file.start_encoding()
        except (av.FFmpegError, ValueError) as error:
            message = f"{suffix} can't hold {like.channels} channels at {rate} Hz. Use wav."
            raise OptionError(message, "audio_format") from error
        done = 0
        for block in blocks:
            frame = av.AudioFrame.from_ndarray(_as(sample_type, block), sample_type, layout)
            frame.sample_rate, frame.pts = rate, done
            file.mux(stream.encode(frame))
            done += len(block)
        file.mux(stream.encode(None))


def _layout(recording: Recording) -> str:
    is_named = recording.layout and "NONE" not in recording.layout
    return "+".join(recording.layout) if is_named else f"{recording.channels}c"


def _as(sample_type: str, block: Floats) -> NDArray[Any]:
    packed = np.asarray(block, np.float64).reshape(1, -1)
    if sample_type == "dbl":
        return packed
    limits = np.iinfo(np.int16 if sample_type == "s16" else np.int32)
    return np.asarray(np.rint(packed * -limits.min).clip(limits.min, limits.max), limits.dtype)
