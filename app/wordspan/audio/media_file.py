"""A stretch of a file, as FFmpeg gets it."""

import io
from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Patch:
    """Bytes that are read in place of the file's own."""

    offset: int = 0
    content: bytes = b""


class MediaFile:
    """It has no name, so that FFmpeg goes by content alone. Offsets count from its own start."""

    def __init__(self, file: IO[bytes], start: int, size: int, patch: Patch | None = None) -> None:
        self._file, self._start, self.size = file, start, max(size, 0)
        self._patch = patch or Patch()
        self._position = 0

    def part(self, start: int, end: int, patch: Patch | None = None) -> "MediaFile":
        return MediaFile(self._file, self._start + start, min(end, self.size) - start, patch)

    def read_at(self, offset: int, count: int) -> bytes:
        if offset >= self.size:
            return b""
        self._file.seek(self._start + offset)
        data = self._file.read(min(count, self.size - offset))
        return self._patched(data, offset)

    def read(self, count: int) -> bytes:
        data = self.read_at(self._position, count)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = (0, self._position, self.size)[whence] + offset
        if position < 0:  # Demuxers try what a header suggests, and expect a failure as a result.
            return -1
        self._position = position
        return position

    def _patched(self, data: bytes, offset: int) -> bytes:
        first = self._patch.offset - offset
        last = first + len(self._patch.content)
        if last <= 0 or first >= len(data):
            return data
        content = self._patch.content[max(-first, 0) :]
        return (data[: max(first, 0)] + content + data[last:])[: len(data)]
