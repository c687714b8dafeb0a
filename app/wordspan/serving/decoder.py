"""The child in which FFmpeg decodes uploads. It imports little, so that it starts soon."""

import importlib
import os
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import IO
from uuid import UUID, uuid4

from wordspan.arrays import Floats
from wordspan.audio.reader import AudioInfo, WindowReader
from wordspan.audio.recording import Part, Recording, Track
from wordspan.audio.source import open_recording
from wordspan.audio.windows import Window, WindowSpec
from wordspan.errors import AudioError, TooLongError
from wordspan.pacing import paced
from wordspan.processes.isolation import Descriptor
from wordspan.serving.sliced import Sliced

TIME_SLICE_S = 0.03
HANGS = "The file crashes or hangs the audio decoder; it is probably damaged."


@dataclass(frozen=True)
class DecodeRequest:
    """One pass over one file."""

    spec: WindowSpec
    split: bool
    track: Track
    part: Part
    max_duration_s: float
    id: UUID = field(default_factory=uuid4)


@dataclass(frozen=True)
class Decoded:
    """What one step of decoding gave, which may be nothing."""

    window: Window | None = None
    index: int = 0
    """Windows are numbered, so that a new process can skip to the first that its caller lacks."""
    info: AudioInfo | None = None
    """Once the file is done."""
    expected_s: float | None = None
    sample_rate: int = 0


class MediaDecoder:
    """Its open recordings take turns, a time slice each."""

    def __init__(self, hang_s: float, threads: int) -> None:
        importlib.import_module("wordspan.audio.decode")  # Now, not during the first request.
        self._open: dict[DecodeRequest, Sliced[Decoded]] = {}
        self._fruitless_s, self._hang_s = defaultdict[DecodeRequest, float](float), hang_s

    def read(self, request: DecodeRequest, file: Descriptor, first: int) -> Decoded:
        """Up to the next window from `first` on, the file's end, or the end of the time slice."""
        if request not in self._open:
            # The descriptor is open only during this call.
            own = open(os.dup(file.fd), "rb")  # noqa: SIM115
            self._open[request] = Sliced(_steps(request, own))
        deadline_s = time.monotonic() + TIME_SLICE_S
        while step := self._open[request].next_before(deadline_s):
            self._fruitless_s[request] = 0
            if step.info or (step.window and step.index >= first):
                return step
            if time.monotonic() > deadline_s:
                break
        self._fruitless_s[request] += TIME_SLICE_S
        if self._fruitless_s[request] > self._hang_s:
            raise AudioError(HANGS)
        return Decoded()

    def close(self, request: DecodeRequest) -> None:
        self._fruitless_s.pop(request, None)
        if steps := self._open.pop(request, None):
            steps.close()


def _steps(request: DecodeRequest, file: IO[bytes]) -> Generator[Decoded]:
    with file:
        file.seek(0)
        with open_recording(file, track=request.track) as recording:
            if 0 < (recording.expected_s or 0) <= request.max_duration_s:
                yield from _windows(recording, request)
                return
            # A header may be wrong. Counting is far quicker than transcribing up to the limit.
            yield from (Decoded() for _ in _limited(recording, request.max_duration_s))
        file.seek(0)
        with open_recording(file, track=request.track) as recording:
            yield from _windows(recording, request)


def _windows(recording: Recording, request: DecodeRequest) -> Iterator[Decoded]:
    limited = replace(recording, blocks=_limited(recording, request.max_duration_s))
    reader = WindowReader(limited, request.spec, split=request.split, part=request.part)
    for index, window in enumerate(reader):
        yield Decoded(
            window if len(window.samples) else None,
            index,
            None,
            recording.expected_s,
            recording.sample_rate,
        )
    yield Decoded(info=reader.info)


def _limited(recording: Recording, max_s: float) -> Iterator[Floats]:
    samples = 0
    for block in paced(recording.blocks):
        samples += len(block)
        if samples > max_s * recording.sample_rate:
            raise TooLongError(max_s)
        yield block
