"""Telling when a file is not whole. FFmpeg skips what it can't read, and often says nothing."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from wordspan.audio.media_file import MediaFile
from wordspan.warnings import Kind, TranscriptWarning

# The length in these headers is counted, where that of other formats is guessed from the bit rate.
EXACT_FORMATS = ("flac", "mov", "ogg", "wv")
# A frame's sync, its side information, flags that promise both counts, the frames, and the bytes.
XING_HEADER = re.compile(rb"\xff.{12,37}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)
MISCOUNT_BYTES = 256  # Some writers count the header or a tag wrongly.
# Where the file's size stands in WAV, AIFF, AU, RF64 and Wave64.
SIZE_FIELDS = {
    b"RIFF": (4, "<I"),
    b"FORM": (4, ">I"),
    b".snd": (8, ">I"),
    b"RF64": (20, "<Q"),
    b"riff": (16, "<Q"),
}
MATROSKA, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
UNKNOWN_SIZE = 0x7F00_0000  # A WAV that was piped has a size of zero, or of this or more.
LONGEST_OGG_PAGE = 65_307
NAMED_GAPS = 5
TOLERANCE_S = 0.25  # An encoder's delay and padding, and a container's rounding.


@dataclass
class Damage:
    """What has gone missing from one recording, as it is read."""

    stated_s: float = 0.0
    """The length in the headers, where that can be trusted."""
    is_cut_off: bool = False
    gaps_at_s: list[float] = field(default_factory=list)
    unfilled_s: float = 0.0
    """Of the gaps, how much no silence stands in for."""

    def warnings(self, decoded_s: float) -> Iterator[TranscriptWarning]:
        if self.gaps_at_s:
            first_s, last_s = self.gaps_at_s[0], self.gaps_at_s[-1]
            yield TranscriptWarning(Kind.GAPS, first_s, last_s, facts={"places": self._places})
        if self.unfilled_s > TOLERANCE_S:
            yield TranscriptWarning(Kind.SHORTENED_GAP, facts={"lost_s": self.unfilled_s})
        if decoded_s < self.stated_s - TOLERANCE_S:
            lengths = {"stated_s": self.stated_s, "decoded_s": decoded_s}
            yield TranscriptWarning(Kind.SHORTER_THAN_STATED, facts=lengths)
        elif self.is_cut_off:
            yield TranscriptWarning(Kind.CUT_OFF, decoded_s, decoded_s)

    @property
    def _places(self) -> str:
        named = ", ".join(f"{at_s:.1f} s" for at_s in self.gaps_at_s[:NAMED_GAPS])
        more = len(self.gaps_at_s) - NAMED_GAPS
        return f"{named} and {more} more places" if more > 0 else named


def is_cut_off(file: MediaFile) -> bool:
    """Whether a file ends before its own structure does."""
    size = file.size
    if file.read_at(0, 4) == b"OggS":
        tail = file.read_at(max(size - LONGEST_OGG_PAGE, 0), LONGEST_OGG_PAGE)
        page = tail.rpartition(b"OggS\0")[2]  # 21 bytes, a count of segments, and their sizes.
        return len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
    return size + MISCOUNT_BYTES < stated_size(file)


def stated_size(file: MediaFile) -> int:
    """Zero where the header doesn't say."""
    head = file.read_at(0, 128)
    if head[:4] == MATROSKA:
        return _matroska_size(head)
    if head[:4] not in SIZE_FIELDS:
        return _mp3_size(head)
    offset, layout = SIZE_FIELDS[head[:4]]
    size: int = struct.unpack_from(layout, head.ljust(32, b"\0"), offset)[0]
    return size if size < UNKNOWN_SIZE or (layout == "<Q" and size < 1 << 62) else 0


def _matroska_size(head: bytes) -> int:
    """The segment's end. Its size's leading zeros tell its width, and all ones mean it is live."""
    field = head.partition(MATROSKA_SEGMENT)[2].ljust(1, b"\xff")
    width = 9 - field[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(field[:width]) & unknown
    return 0 if size == unknown else len(head) - len(field) + width + size


def _mp3_size(head: bytes) -> int:
    """What the first frame says. Zero if it says nothing, or this is no MP3."""
    counts = XING_HEADER.match(head)
    return int.from_bytes(counts[1]) if counts else 0
