"""Decoding any self-contained media file, with FFmpeg."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import IO, cast

import av
import numpy as np
from av.container import InputContainer

from wordspan.arrays import Floats
from wordspan.audio import tracks
from wordspan.audio.damage import EXACT_FORMATS, Damage, is_cut_off
from wordspan.audio.media_file import MediaFile
from wordspan.audio.parts import TAG_SIGNATURES, parts
from wordspan.audio.recording import BLOCK_SAMPLES, Recording, Track, check_layout
from wordspan.errors import AudioError, OptionError
from wordspan.warnings import TranscriptWarning

# These name other files or addresses instead of holding audio.
PLAYLIST_FORMATS = {"concat", "dash", "hls", "imf", "sdp"}
CONTAINER_OPTIONS = {
    "format_whitelist": ",".join(sorted(av.formats_available - PLAYLIST_FORMATS)),
    "protocol_whitelist": "none",
}
UNTIMED_FORMATS = {"aac", "ac3", "eac3", "mp3"}  # Their timestamps only count the packets.
PADDING_BYTES = 8192  # This many zeros at the very end are no damage, and nor is a tag.
SHORTEST_GAP_S = 0.2  # Live timestamps jitter by less. Smaller losses count once they add up.
RESTART_S = 1.0  # Timestamps that jump back further have begun again, as in a joined broadcast.
# Gaps are filled for this long, and beyond it only as long as there is audio.
SPARE_SILENCE_S = 60.0


@dataclass(frozen=True)
class _Gap:
    """Audio that is missing, or could not be decoded."""

    seconds: float


_Decoded = av.AudioFrame | _Gap


@contextmanager
def decode(
    source: IO[bytes], track: Track = None, *, is_exact: bool = False
) -> Iterator[Recording]:
    """Open an audio track of a seekable file. Its first rate and channel count hold.

    With `is_exact` the blocks are in float64, which rounds no sample.
    """
    if not source.seek(0, os.SEEK_END):
        raise AudioError("The file is empty.")
    files = parts(source)
    file, second, damage = next(files), next(files, None), Damage()
    with _open(file) as container, ExitStack() as stack:
        stream, warnings = tracks.choose(container, track)
        _inspect(file, container, stream, damage)
        decoded = _frames(container, stream)
        expected_s = container.duration / av.time_base if container.duration else None
        if second:
            later = _later_frames(chain([second], files), track, damage)
            decoded = chain(decoded, stack.enter_context(closing(later)))
            expected_s = None
        first, head = _up_to_first_frame(decoded)
        rate, layout = first.sample_rate, first.layout
        check_layout(rate, layout.nb_channels)
        convert = partial(_convert, "dbl" if is_exact else "flt", rate, layout)
        samples = _samples(chain(head, decoded), convert, rate, layout, damage, warnings)
        names = tuple(channel.name for channel in layout.channels)
        offset_s = tracks.offset_s(container, stream, first)
        facts = expected_s, warnings, names, offset_s, _sample_type(stream, first)
        yield Recording(rate, layout.nb_channels, _batched(samples), *facts)


def _sample_type(stream: av.AudioStream, frame: av.AudioFrame) -> str:
    """FFmpeg gives 24 bits as 32. Only PCM is taken to use them all."""
    name = frame.format.packed.name
    if name == "s32" and "32" not in stream.codec_context.name:
        return "s24"
    return "s16" if name == "u8" else name


def _up_to_first_frame(decoded: Iterator[_Decoded]) -> tuple[av.AudioFrame, list[_Decoded]]:
    """That frame, and all that was taken."""
    head = []
    for item in decoded:
        head.append(item)
        if isinstance(item, av.AudioFrame):
            return item, head
    raise AudioError("The file's audio track is empty, damaged or in an unknown codec.")


def _later_frames(files: Iterable[MediaFile], track: Track, damage: Damage) -> Generator[_Decoded]:
    """Of the parts after the first. One that can't be read is damage."""
    for file in files:
        try:
            with _open(file) as container:
                stream, _ = tracks.choose(container, track)
                _inspect(file, container, stream, damage)
                yield from _frames(container, stream)
        except (AudioError, OptionError):
            yield _Gap(0.0)


def _open(file: MediaFile) -> InputContainer:
    try:
        return av.open(file, "r", container_options=CONTAINER_OPTIONS, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise AudioError(
            "The file is not audio or video in a known format, or its header is cut off or damaged."
        ) from error


def _inspect(
    file: MediaFile, container: InputContainer, stream: av.AudioStream, damage: Damage
) -> None:
    damage.is_cut_off |= is_cut_off(file)
    if container.format.name.startswith(EXACT_FORMATS) and stream.duration and stream.time_base:
        damage.stated_s += float(stream.duration * stream.time_base)


def _frames(container: InputContainer, stream: av.AudioStream) -> Iterator[_Decoded]:
    """Where timestamps run ahead of the samples, audio is missing. Else bad packets' sizes tell."""
    is_timed, due_s = container.format.name not in UNTIMED_FORMATS, None
    good_s, good_bytes, bad_bytes = 0.0, 0, 0
    for size, frames in _packets(container, stream):
        if frames is None:
            bad_bytes += size
            continue
        for frame in frames:
            if is_timed and frame.time is not None:
                if due_s is None or frame.time < due_s - RESTART_S:
                    due_s = frame.time
                missing_s = max(frame.time - due_s, 0.0)
            else:
                missing_s = bad_bytes * good_s / max(good_bytes, 1)
            seconds = frame.samples / frame.sample_rate
            if is_gap := bad_bytes or missing_s >= SHORTEST_GAP_S:
                yield _Gap(missing_s)
            yield frame
            if due_s is not None:
                due_s += seconds + (missing_s if is_gap else 0.0)
            good_s, bad_bytes = good_s + seconds, 0
        good_bytes += size
    if bad_bytes:
        yield _Gap(0.0)


def _packets(
    container: InputContainer, stream: av.AudioStream
) -> Iterator[tuple[int, list[av.AudioFrame] | None]]:
    """Each packet's size, and its frames or `None` if it is damaged."""
    if stream.codec_context is None:
        return
    in_tag, zeros = False, 0
    try:
        for packet in container.demux(stream):
            try:
                frames = [frame for frame in packet.decode() if frame.samples]
            except av.FFmpegError:
                in_tag = in_tag or bytes(packet).startswith(TAG_SIGNATURES)
                if not any(bytes(packet)):
                    zeros += packet.size
                elif not in_tag:
                    yield packet.size, None
                continue
            if frames:
                yield zeros, None
                in_tag, zeros = False, 0
            yield packet.size, frames
    except (av.FFmpegError, IndexError):  # PyAV raises IndexError when a stream appears midway.
        yield 1, None
    if zeros > PADDING_BYTES:
        yield zeros, None


def _samples(
    decoded: Iterable[_Decoded],
    convert: Callable[[Iterable[av.AudioFrame]], Iterator[Floats]],
    rate: int,
    layout: av.AudioLayout,
    damage: Damage,
    warnings: list[TranscriptWarning],
) -> Iterator[Floats]:
    """Float samples at one rate and layout. Silence stands in for a gap, to keep the clock."""
    audio = silence = 0
    for kind, run in groupby(decoded, _kind):
        if kind is None:
            damage.gaps_at_s.append((audio + silence) / rate)
            missing_s = sum(gap.seconds for gap in run if isinstance(gap, _Gap))
            missing = round(min(missing_s * rate, SPARE_SILENCE_S * rate + audio - silence))
            silence += missing
            damage.unfilled_s += missing_s - missing / rate
            for start in range(0, missing, BLOCK_SAMPLES):
                length = min(BLOCK_SAMPLES, missing - start)
                yield np.zeros((length, layout.nb_channels), np.float32)
        else:
            for samples in convert(frame for frame in run if isinstance(frame, av.AudioFrame)):
                audio += len(samples)
                yield samples
    warnings += damage.warnings((audio + silence) / rate)


def _kind(item: _Decoded) -> tuple[str, str, int] | None:
    if isinstance(item, _Gap):
        return None
    return item.format.name, item.layout.name, item.sample_rate


def _convert(
    kind: str, rate: int, layout: av.AudioLayout, run: Iterable[av.AudioFrame]
) -> Iterator[Floats]:
    """Convert a run of frames that are all of one kind."""
    converter, channels = av.AudioResampler(kind, layout, rate, threads=1), layout.nb_channels
    for item in chain(run, [None]):
        try:
            frames = converter.resample(item)
        except av.FFmpegError as error:
            raise AudioError(f"The audio's format can't be converted: {error.strerror}.") from error
        for frame in frames:
            yield cast(Floats, frame.to_ndarray()).reshape(-1, channels)


def _batched(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Codec frames last a few milliseconds; later stages are cheaper on longer blocks."""
    batch, length = [], 0
    for block in blocks:
        batch.append(block)
        length += len(block)
        if length >= BLOCK_SAMPLES:
            yield np.concatenate(batch)
            batch, length = [], 0
    if length:
        yield np.concatenate(batch)
