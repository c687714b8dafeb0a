"""A file as FFmpeg gets it."""

import io
import os
import re
import struct
from typing import IO

# The signature, a version, flags, and the size in four bytes of seven bits.
ID3_HEADER = re.compile(rb"ID3[^\xff]{2}(.)([\x00-\x7f]{4})", re.DOTALL)
ID3_HEADER_BYTES, ID3_FOOTER_FLAG, MAX_ID3_TAGS = 10, 0x10, 8
# For WAV and AIFF: the byte order, and the chunks after which there is no more audio.
CHUNK_LAYOUTS = {b"RIFF": ("<", {b"fmt ", b"data"}), b"FORM": (">", {b"COMM", b"SSND"})}
FIRST_CHUNK, MAX_CHUNKS, EMPTY_CHUNK_BYTES = 12, 32, 8


class MediaFile:
    """Without its name, so that FFmpeg goes by content alone, and without ID3 tags in front.

    FFmpeg looks at the first mebibyte only, and takes a tag that fills it for the start of an MP3.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._start = file, _past_tags(file)
        self.size = self._end = max(file.seek(0, os.SEEK_END) - self._start, 0)
        self.seek(0)
        self._end = self._end_of_audio()

    def read(self, count: int) -> bytes:
        return self._file.read(max(min(count, self._end - self.tell()), 0))

    def tell(self) -> int:
        return self._file.tell() - self._start

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            origin = (0, self.tell(), self._end)[whence]
            return self._file.seek(self._start + origin + offset) - self._start
        except (OSError, ValueError, OverflowError):
            # Demuxers try offsets that a header suggests, and expect a failure to be returned.
            return -1

    def read_at(self, offset: int, count: int) -> bytes:
        """Leaves the file at FFmpeg's position."""
        position = self.tell()
        self.seek(offset)
        data = self.read(count)
        self.seek(position)
        return data

    def _end_of_audio(self) -> int:
        """A recorder may leave zeros after it, which FFmpeg would take for chunks, one by one."""
        layout = CHUNK_LAYOUTS.get(self.read_at(0, 4))
        if not layout:
            return self.size
        order, needed = layout
        offset = FIRST_CHUNK
        for _ in range(MAX_CHUNKS):
            name, size = struct.unpack(f"{order}4sI", self.read_at(offset, 8).ljust(8, b"\0"))
            if name in needed and size <= EMPTY_CHUNK_BYTES:  # A recording that was never closed.
                break
            offset += 8 + size + size % 2
            needed = needed - {name}
            if not needed:
                return min(offset, self.size)
        return self.size


def _past_tags(file: IO[bytes]) -> int:
    start = 0
    for _ in range(MAX_ID3_TAGS):
        file.seek(start)
        header = ID3_HEADER.match(file.read(ID3_HEADER_BYTES))
        if not header:
            break
        start += sum(byte << 7 * i for i, byte in enumerate(reversed(header[2])))
        start += ID3_HEADER_BYTES * (2 if header[1][0] & ID3_FOOTER_FLAG else 1)
    return start
