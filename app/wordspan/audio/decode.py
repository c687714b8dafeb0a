"""Decoding any self-contained media file, with FFmpeg."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from typing import IO

import av
import numpy as np
from av.container import InputContainer

from wordspan.arrays import Floats
from wordspan.audio.recording import BLOCK_SAMPLES, Recording, check_layout
from wordspan.errors import AudioError

# These name other files or addresses instead of holding audio.
PLAYLIST_FORMATS = {"concat", "dash", "hls", "imf", "sdp"}
CONTAINER_OPTIONS = {
    "format_whitelist": ",".join(sorted(av.formats_available - PLAYLIST_FORMATS)),
    "protocol_whitelist": "none",
}
MAX_GAP_S = 10.0  # A damaged packet's own duration is only believed up to here.


@dataclass(frozen=True)
class _Gap:
    """A packet that could not be decoded."""

    seconds: float


class _Nameless:
    """A file without its name, so that FFmpeg goes by content alone."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            # Demuxers try offsets that a header suggests, and expect a failure to be returned.
            return -1


@contextmanager
def decode(file: IO[bytes]) -> Iterator[Recording]:
    """Open the main audio stream of a seekable file. Its first rate and channel count hold."""
    with _open(file) as container:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            raise AudioError("The file has no audio track.")
        warnings: list[str] = []
        decoded, head = _frames(container, stream), []
        for first in decoded:
            head.append(first)
            if isinstance(first, av.AudioFrame):
                break
        else:
            raise AudioError("The file's audio track is empty, damaged or in an unknown codec.")
        rate, layout = first.sample_rate, first.layout
        check_layout(rate, layout.nb_channels)
        blocks = _batched(_samples(chain(head, decoded), rate, layout, warnings))
        expected_s = container.duration / av.time_base if container.duration else None
        yield Recording(rate, layout.nb_channels, blocks, expected_s, warnings)


def _open(file: IO[bytes]) -> InputContainer:
    file.seek(0)
    if not file.read(1):
        raise AudioError("The file is empty.")
    file.seek(0)
    try:
        return av.open(
            _Nameless(file), "r", container_options=CONTAINER_OPTIONS, metadata_errors="ignore"
        )
    except av.FFmpegError as error:
        raise AudioError(
            "The file is not audio or video in a known format, or its header is cut off or damaged."
        ) from error


def _frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame | _Gap]:
    if stream.codec_context is None:
        return
    try:
        for packet in container.demux(stream):
            try:
                yield from (frame for frame in packet.decode() if frame.samples)
            except av.FFmpegError:
                seconds = float((packet.duration or 0) * (packet.time_base or 0))
                yield _Gap(min(max(seconds, 0.0), MAX_GAP_S))
    except (av.FFmpegError, IndexError):  # PyAV raises IndexError when a stream appears midway.
        yield _Gap(0.0)


def _samples(
    decoded: Iterable[av.AudioFrame | _Gap], rate: int, layout: av.AudioLayout, warnings: list[str]
) -> Iterator[Floats]:
    """Float samples at one rate and layout. Silence stands in for damage, to keep the clock."""
    position, damaged_at_s = 0, []
    for kind, run in groupby(decoded, _kind):
        if kind is None:
            damaged_at_s.append(position / rate)
        for samples in _convert(run, rate, layout):
            position += len(samples)
            yield samples
    if damaged_at_s:
        places = "" if len(damaged_at_s) == 1 else f" and in {len(damaged_at_s) - 1} later places"
        warnings.append(
            f"The file is damaged at {damaged_at_s[0]:.1f} s{places}; words may be missing there."
        )


def _kind(item: av.AudioFrame | _Gap) -> tuple[str, str, int] | None:
    if isinstance(item, _Gap):
        return None
    return item.format.name, item.layout.name, item.sample_rate


def _convert(
    run: Iterable[av.AudioFrame | _Gap], rate: int, layout: av.AudioLayout
) -> Iterator[Floats]:
    """Convert a run of frames that are all of one kind."""
    converter, channels = av.AudioResampler("flt", layout, rate, threads=1), layout.nb_channels
    for item in chain(run, [None]):
        if isinstance(item, _Gap):
            yield np.zeros((round(item.seconds * rate), channels), np.float32)
            continue
        try:
            frames = converter.resample(item)
        except av.FFmpegError as error:
            raise AudioError(f"The audio's format can't be converted: {error.strerror}.") from error
        for frame in frames:
            yield np.asarray(frame.to_ndarray(), np.float32).reshape(-1, channels)


def _batched(pieces: Iterable[Floats]) -> Iterator[Floats]:
    """Codec frames last a few milliseconds; later stages are cheaper on longer blocks."""
    batch, length = [], 0
    for piece in pieces:
        batch.append(piece)
        length += len(piece)
        if length >= BLOCK_SAMPLES:
            yield np.concatenate(batch)
            batch, length = [], 0
    if length:
        yield np.concatenate(batch)
