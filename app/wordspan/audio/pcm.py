"""Raw audio as a live sender gives it: in chunks of any size, at its own rate."""

import audioop
from dataclasses import dataclass
from typing import Literal

import numpy as np
import soxr

from wordspan.arrays import Floats
from wordspan.audio.mix import Mixer
from wordspan.audio.recording import check_layout
from wordspan.errors import AudioError

Encoding = Literal["s16", "s24", "s32", "ulaw", "alaw"]
WIDTHS: dict[Encoding, int] = {"s16": 2, "s24": 3, "s32": 4, "ulaw": 1, "alaw": 1}
MIX_S = 0.02  # Channels are mixed in blocks of this length, whatever the sender's chunks are.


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
        self._pcm, self._rest, self._mixer = pcm, b"", Mixer(pcm.channels)
        self._block = round(MIX_S * pcm.sample_rate) if pcm.channels > 1 else 1
        self._resampler = soxr.ResampleStream(pcm.sample_rate, sample_rate, 1)
        self._received_bytes = 0

    @property
    def samples(self) -> int:
        """How many the sender has sent, at its own rate."""
        return self._received_bytes // self._pcm.frame_bytes

    def feed(self, chunk: bytes) -> Floats:
        self._rest += chunk
        self._received_bytes += len(chunk)
        return np.asarray(self._resampler.resample_chunk(self._take(self._block)))

    def flush(self) -> Floats:
        """What is held back. Feeding may go on afterwards."""
        tail = self._resampler.resample_chunk(self._take(1), last=True)
        self._resampler.clear()
        return np.asarray(tail)

    def _take(self, multiple: int) -> Floats:
        """As many samples as there are, down to a `multiple`, in mono."""
        whole = len(self._rest) - len(self._rest) % (multiple * self._pcm.frame_bytes)
        data, self._rest = self._rest[:whole], self._rest[whole:]
        frames = decode(data, self._pcm.encoding).reshape(-1, self._pcm.channels)
        if self._pcm.channels == 1 or not whole:
            return frames[:, 0]
        blocks = np.split(frames, range(self._block, len(frames), self._block))
        return np.concatenate([self._mixer.mix(block.T) for block in blocks])


def decode(data: bytes, encoding: Encoding) -> Floats:
    """With full scale at 1."""
    if encoding == "ulaw":
        widened = audioop.ulaw2lin(data, 4)
    elif encoding == "alaw":
        widened = audioop.alaw2lin(data, 4)
    else:
        widened = audioop.lin2lin(data, WIDTHS[encoding], 4)
    return np.asarray(np.frombuffer(widened, np.int32) / 2**31, np.float32)
