"""What lives in a decoder's process: many open recordings, which take turns."""

import importlib
import os
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from uuid import UUID, uuid4

from wordspan.arrays import Floats
from wordspan.audio.reader import Summary, read_windows
from wordspan.audio.recording import Recording
from wordspan.audio.source import open_recording
from wordspan.audio.windows import Window, WindowSpec
from wordspan.child import Descriptor
from wordspan.errors import TooLongError

TURN_S = 0.1

Item = tuple[int, Window | Summary]


@dataclass(frozen=True)
class Reading:
    """One pass over one file."""

    spec: WindowSpec
    split: bool
    max_duration_s: float
    id: UUID = field(default_factory=uuid4)


class Decoder:
    def __init__(self) -> None:
        importlib.import_module("wordspan.audio.decode")  # Now, not during the first request.
        self._open: dict[Reading, Generator[Item | None]] = {}

    def read(self, reading: Reading, file: Descriptor, first: int) -> Item | None:
        """The next window that holds audio, or at last the summary; `None` if the turn ends first.

        Items are numbered, so that a new process can skip to the `first` that its caller lacks.
        """
        if reading not in self._open:
            self._open[reading] = _items(reading, file)
        deadline = time.monotonic() + TURN_S
        while (item := next(self._open[reading])) is None or item[0] < first:
            if time.monotonic() > deadline:
                return None
        return item

    def close(self, reading: Reading) -> None:
        if items := self._open.pop(reading, None):
            items.close()


def _items(reading: Reading, descriptor: Descriptor) -> Generator[Item | None]:
    """`None` marks a point at which to stop and let another reading go on."""
    with open(os.dup(descriptor.fd), "rb") as file:
        file.seek(0)
        with open_recording(file) as recording:
            if 0 < (recording.expected_s or 0) <= reading.max_duration_s:
                yield from _windows(recording, reading)
                return
            # A header may be wrong. Counting is far quicker than transcribing up to the limit.
            yield from (None for _ in _limited(recording, reading.max_duration_s))
        file.seek(0)
        with open_recording(file) as recording:
            yield from _windows(recording, reading)


def _windows(recording: Recording, reading: Reading) -> Iterator[Item | None]:
    limited = replace(recording, blocks=_limited(recording, reading.max_duration_s))
    for index, item in enumerate(read_windows(limited, reading.spec, split=reading.split)):
        yield (index, item) if isinstance(item, Summary) or len(item.samples) else None


def _limited(recording: Recording, max_s: float) -> Iterator[Floats]:
    samples = 0
    for block in recording.blocks:
        samples += len(block)
        if samples > max_s * recording.sample_rate:
            raise TooLongError(max_s)
        yield block
