"""The child in which FFmpeg decodes uploads. It imports little, so that it starts soon.

Each recording has a thread, which writes its windows to a socket of its own. A full socket blocks
the thread, so decoding is at most one window ahead of its reader.
"""

import importlib
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO
from uuid import UUID, uuid4

from wordspan.arrays import Floats
from wordspan.audio.reader import AudioInfo, WindowReader
from wordspan.audio.recording import Part, Recording, Track
from wordspan.audio.source import open_recording
from wordspan.audio.windows import Window, WindowSpec
from wordspan.errors import TooLongError
from wordspan.processes.isolation import Descriptor, attempt, encode_message

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DecodeRequest:
    """One pass over one file."""

    spec: WindowSpec
    split: bool
    track: Track
    part: Part
    max_duration_s: float
    skipped_windows: int
    """Those that the reader has already, from a decoder that died."""
    id: UUID = field(default_factory=uuid4)


@dataclass(frozen=True)
class Decoded:
    """A message to the reader. An empty one says that decoding goes on."""

    window: Window | None = None
    expected_s: float | None = None
    sample_rate: int = 0
    info: AudioInfo | None = None
    """In the last message."""


class MediaDecoder:
    """The child's state: the recordings that are open."""

    def __init__(self, hang_s: float, threads: int) -> None:
        importlib.import_module("wordspan.audio.decode")  # Now, not during the first request.
        self._hang_s = hang_s
        self._threads: dict[UUID, _DecodingThread] = {}

    def start(self, request: DecodeRequest, file: Descriptor, output: Descriptor) -> None:
        self._threads[request.id] = _DecodingThread(request, file, output)
        self._threads[request.id].start()

    def stop(self, request: DecodeRequest) -> bool:
        """False if it was another process that had started it."""
        thread = self._threads.pop(request.id, None)
        if thread is None:
            return False
        threading.Thread(target=thread.stop, args=[self._hang_s], daemon=True).start()
        return True


class _DecodingThread(threading.Thread):
    def __init__(self, request: DecodeRequest, file: Descriptor, output: Descriptor) -> None:
        super().__init__(daemon=True)
        self._request = request
        # The descriptors are open only until the call that brought them returns.
        self._file: IO[bytes] = open(os.dup(file.fd), "rb", buffering=0)  # noqa: SIM115
        self._output = socket.socket(fileno=os.dup(output.fd))

    def run(self) -> None:
        with self._output, suppress(ConnectionError):
            error = attempt(self._decode)
            if error:
                self._send(error)

    def stop(self, hang_s: float) -> None:
        """A thread can't be killed. But FFmpeg gives up on a file that has become empty."""
        with open(os.devnull, "rb") as empty:
            os.dup2(empty.fileno(), self._file.fileno())
        self.join(hang_s)
        if self.is_alive():
            log.warning("The decoder is stuck in a file that nobody wants, and exits.")
            os._exit(1)
        self._file.close()

    def _decode(self) -> None:
        with suppress(ConnectionError):  # The reader has left.
            self._check_duration_and_send()

    def _check_duration_and_send(self) -> None:
        track = self._request.track
        self._file.seek(0)
        with open_recording(self._file, track=track) as recording:
            if 0 < (recording.expected_s or 0) <= self._request.max_duration_s:
                self._send_windows(recording)
                return
            # A header may be wrong. Counting is far quicker than transcribing up to the limit.
            for _ in self._limited_blocks(recording):
                pass
        self._file.seek(0)
        with open_recording(self._file, track=track) as recording:
            self._send_windows(recording)

    def _send_windows(self, recording: Recording) -> None:
        request = self._request
        limited = replace(recording, blocks=self._limited_blocks(recording))
        reader = WindowReader(limited, request.spec, split=request.split, part=request.part)
        windows = (window for window in reader if len(window.samples))
        for window in islice(windows, request.skipped_windows, None):
            self._send(Decoded(window, recording.expected_s, recording.sample_rate))
        self._send(Decoded(info=reader.info))

    def _limited_blocks(self, recording: Recording) -> Iterator[Floats]:
        max_s = self._request.max_duration_s
        samples = 0
        for block in recording.blocks:
            samples += len(block)
            if samples > max_s * recording.sample_rate:
                raise TooLongError(max_s)
            self._send(Decoded())
            yield block

    def _send(self, message: object) -> None:
        self._output.sendall(encode_message(message))
