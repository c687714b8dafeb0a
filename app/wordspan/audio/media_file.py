"""A file as FFmpeg gets it."""

import io
import os
import re
from typing import IO

# The signature, a version, flags, and the size in four bytes of seven bits.
ID3_HEADER = re.compile(rb"ID3[^\xff]{2}(.)([\x00-\x7f]{4})", re.DOTALL)
ID3_HEADER_BYTES, ID3_FOOTER_FLAG, MAX_ID3_TAGS = 10, 0x10, 8


class MediaFile:
    """Without its name, so that FFmpeg goes by content alone, and without ID3 tags in front.

    FFmpeg looks at the first mebibyte only, and takes a tag that fills it for the start of an MP3.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self._file = file.read, file
        self._start = _past_tags(file)
        self.size = max(file.seek(0, os.SEEK_END) - self._start, 0)
        self.seek(0)

    def tell(self) -> int:
        return self._file.tell() - self._start

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset + self._start * (whence == 0), whence) - self._start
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


def _past_tags(file: IO[bytes]) -> int:
    start = 0
    for _ in range(MAX_ID3_TAGS):
        file.seek(start)
        if not (header := ID3_HEADER.match(file.read(ID3_HEADER_BYTES))):
            break
        start += sum(byte << 7 * i for i, byte in enumerate(reversed(header[2])))
        start += ID3_HEADER_BYTES * (2 if header[1][0] & ID3_FOOTER_FLAG else 1)
    return start
