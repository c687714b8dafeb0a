"""Raw audio as a live sender gives it: in chunks of any size, at its own rate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import soxr

from wordspan.arrays import Floats
from wordspan.audio.recording import check_layout
from wordspan.errors import AudioError

Encoding = Literal["s16", "s24", "s32", "ulaw", "alaw"]
WIDTHS: dict[Encoding, int] = {"s16": 2, "s24": 3, "s32": 4, "ulaw": 1, "alaw": 1}


@dataclass(frozen=True)
class PcmFormat:
    """Signed little-endian integers, or G.711. Channels are interleaved."""

    sample_rate: int
    encoding: Encoding = "s16"
    channels: int = 1

    def __post_init__(self) -> None:
        check_layout(self.sample_rate, self.channels)
        if self.channels < 1:
            raise AudioError("The audio has no channels.")

    @property
    def frame_bytes(self) -> int:
        return WIDTHS[self.encoding] * self.channels


class PcmReader:
    """Bytes to mono samples at a model's rate. A sample may be split between two chunks."""

    def __init__(self, pcm: PcmFormat, sample_rate: int) -> None:
        self._pcm, self._rest = pcm, b""
        self._resampler = soxr.ResampleStream(pcm.sample_rate, sample_rate, 1)
        self.samples = 0
        """How many the sender has sent, at its own rate."""

    def feed(self, chunk: bytes) -> Floats:
        data = self._rest + chunk
        whole = len(data) - len(data) % self._pcm.frame_bytes
        self._rest = data[whole:]
        frames = decode(data[:whole], self._pcm.encoding).reshape(-1, self._pcm.channels)
        self.samples += len(frames)
        return np.asarray(self._resampler.resample_chunk(frames.mean(axis=1)))

    def flush(self) -> Floats:
        """What the resampler holds back. Feeding may go on afterwards."""
        tail = self._resampler.resample_chunk(np.zeros(0, np.float32), last=True)
        self._resampler.clear()
        return np.asarray(tail)


def decode(data: bytes, encoding: Encoding) -> Floats:
    """With full scale at 1."""
    codes = np.frombuffer(data, np.uint8)
    if encoding == "ulaw":
        return np.asarray(_ulaw(codes.astype(np.int32)) / 2**15, np.float32)
    if encoding == "alaw":
        return np.asarray(_alaw(codes.astype(np.int32)) / 2**15, np.float32)
    width = WIDTHS[encoding]
    widened = np.zeros((len(codes) // width, 4), np.uint8)
    widened[:, -width:] = codes.reshape(-1, width)
    return np.asarray(widened.view("<i4")[:, 0] / 2**31, np.float32)


# G.711 is a tiny float: a sign, three bits of exponent and four of mantissa.
def _ulaw(codes: np.ndarray) -> np.ndarray:
    bits, bias = ~codes, 0x84
    size = (((bits & 15) << 3) + bias << (bits >> 4 & 7)) - bias
    return np.asarray(np.where(bits & 0x80, -size, size))


def _alaw(codes: np.ndarray) -> np.ndarray:
    bits = codes ^ 0x55
    exponent, mantissa = bits >> 4 & 7, ((bits & 15) << 4) + 8
    size = np.where(exponent, (mantissa + 0x100 << exponent) >> 1, mantissa)
    return np.asarray(np.where(bits & 0x80, size, -size))
