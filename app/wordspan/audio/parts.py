"""Finding all the audio in a file, where FFmpeg would stop early and say nothing.

Files are joined end to end, a radio's Ogg starts anew with each programme, and a recorder that
crashes leaves more samples than its header counts.
"""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from wordspan.audio.damage import stated_size
from wordspan.audio.media_file import MediaFile, Patch

SCAN_BYTES = 1 << 20
# The signature, a version, flags, and the size in four bytes of seven bits.
ID3_HEADER = re.compile(rb"ID3[^\xff]{2}(.)([\x00-\x7f]{4})", re.DOTALL)
ID3_HEADER_BYTES, ID3_FOOTER_FLAG, MAX_ID3_TAGS = 10, 0x10, 8
ID3V1_BYTES = 128
APE_HEADER_BYTES, APE_SIZE = 32, 12
TAG_SIGNATURES = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
FILE_SIGNATURE = re.compile(
    rb"(RIFF|RF64).{4}WAVE|FORM.{4}AIF[FC]|riff\.|caff\0|OggS\0|fLaC|.{4}ftyp"
    rb"|\x1aE\xdf\xa3|\xff[\xe2-\xfb].{11,34}(Xing|Info)",  # Matroska, and MP3.
    re.DOTALL,
)
CHUNK_NAME = re.compile(rb"[A-Za-z_(][\w )]{3}")
TAG_CHUNKS = (b"LIST", b"id3 ", b"ID3 ")  # These are no audio, even when they are cut off.
HEAD_BYTES, MAX_CHUNKS = 40, 64
RF64_DATA_SIZE = 28
MIN_AUDIO_BYTES = 256  # Less after the last chunk is a writer's miscount.
# The first page of a stream: its flag, no position, any serial number, and the page number 0.
OGG_FIRST_PAGE = re.compile(rb"OggS\0\x02\0{8}.{4}\0{4}", re.DOTALL)
OGG_HEADER_BYTES, SEARCH_BYTES = 27, 1 << 16
FLAC_LAST_BLOCK, FLAC_BLOCK_SIZE = 0x8000_0000, 0x00FF_FFFF
# These are too long to occur in coded audio by chance.
FILE_STARTS = (
    OGG_FIRST_PAGE,
    re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    re.compile(rb"RIFF....WAVE", re.DOTALL),
    re.compile(rb"FORM....AIF[FC]", re.DOTALL),
    re.compile(rb"\x1aE\xdf\xa3.{1,8}B\x86\x81", re.DOTALL),  # Matroska.
    re.compile(rb"\0\0\0[\x10-\x40]ftyp"),
    re.compile(rb"ID3[\x02-\x04]\0\0[\0-\x7f]{4}[A-Z]{3}"),  # A tag, before an MP3.
)


@dataclass(frozen=True)
class _Chunks:
    """How a format of raw samples lays out its chunks: each is a name, a size and a body."""

    first: int
    size_layout: str
    samples_name: bytes = b"data"
    alignment: int = 2
    name_bytes: int = 4
    size_counts_header: bool = False

    def end(self, file: MediaFile, chunk: int) -> int:
        return self.origin(chunk) + _number(file, chunk + self.name_bytes, self.size_layout)

    def origin(self, chunk: int) -> int:
        """From where a chunk's size counts."""
        header_bytes = self.name_bytes + struct.calcsize(self.size_layout)
        return chunk if self.size_counts_header else chunk + header_bytes


CHUNKS = {
    b"RIFF": _Chunks(12, "<I"),
    b"RF64": _Chunks(12, "<I"),
    b"FORM": _Chunks(12, ">I", b"SSND"),
    b"caff": _Chunks(8, ">Q", alignment=1),
    b"riff": _Chunks(40, "<Q", alignment=8, name_bytes=16, size_counts_header=True),
}


@dataclass(frozen=True)
class _Samples:
    """Where a file has them, by its header."""

    origin: int
    end: int
    size_offset: int
    size_layout: str

    def patch_to(self, end: int) -> Patch:
        """A size that doesn't fit becomes all ones, which means as many as there are."""
        largest = 256 ** struct.calcsize(self.size_layout) - 1
        size = min(end - self.origin, largest)
        return Patch(self.size_offset, struct.pack(self.size_layout, size))


def parts(source: IO[bytes]) -> Iterator[MediaFile]:
    """Each is a whole file to FFmpeg. There is one at least, and mostly no more."""
    rest: MediaFile | None = MediaFile(source, 0, source.seek(0, os.SEEK_END))
    while rest:
        # FFmpeg looks at the first mebibyte only, and takes a tag that fills it for an MP3.
        file = rest.part(_past_id3_tags(rest, 0), rest.size)
        first, rest = _split(file)
        yield first


def _split(file: MediaFile) -> tuple[MediaFile, MediaFile | None]:
    """The first part, and all the others."""
    head = file.read_at(0, HEAD_BYTES)
    if head[:4] in CHUNKS:
        return _split_pcm(file, CHUNKS[head[:4]])
    if head[:4] == b"OggS":
        return _split_at_next_file(file, _past_first_pages(file))
    if head[:4] == b"fLaC":
        return _split_at_next_file(file, _past_flac_metadata(file))
    if head[4:8] == b"ftyp":
        return _split_mp4(file)
    size = stated_size(file)
    return _split_at(file, size) if size else (file, None)


def _split_at(file: MediaFile, end: int) -> tuple[MediaFile, MediaFile | None]:
    """Only if another file follows, perhaps after tags."""
    following = _past_tags_and_padding(file, end)
    if FILE_SIGNATURE.match(file.read_at(following, HEAD_BYTES)):
        return file.part(0, end), file.part(following, file.size)
    return file, None


def _split_mp4(file: MediaFile) -> tuple[MediaFile, MediaFile | None]:
    box = 0
    for _ in range(MAX_CHUNKS):
        size = _number(file, box, ">I")
        box += _number(file, box + 8, ">Q") if size == 1 else size
        head = file.read_at(box, HEAD_BYTES)
        if box and (FILE_SIGNATURE.match(head) or ID3_HEADER.match(head)):
            return _split_at(file, box)
    return file, None


def _past_first_pages(ogg: MediaFile) -> int:
    """A link of a chain begins with the first page of each of its streams."""
    offset = 0
    while OGG_FIRST_PAGE.match(header := ogg.read_at(offset, OGG_HEADER_BYTES)):
        lacing = ogg.read_at(offset + OGG_HEADER_BYTES, header[-1])
        offset += OGG_HEADER_BYTES + len(lacing) + sum(lacing)
    return max(offset, 1)


def _past_flac_metadata(flac: MediaFile) -> int:
    """It may hold the header of the WAV that the file was made from."""
    offset = 4
    for _ in range(MAX_CHUNKS):
        header = _number(flac, offset, ">I")
        offset += 4 + (header & FLAC_BLOCK_SIZE)
        if header & FLAC_LAST_BLOCK:
            break
    return offset


def _split_at_next_file(file: MediaFile, offset: int) -> tuple[MediaFile, MediaFile | None]:
    """For the formats that don't state their size."""
    for start in range(offset, file.size, SEARCH_BYTES):
        block = file.read_at(start, SEARCH_BYTES + HEAD_BYTES)
        matches = (pattern.search(block) for pattern in FILE_STARTS)
        if places := [start + match.start() for match in matches if match]:
            return _split_at(file, min(places))
    return file, None


def _split_pcm(file: MediaFile, chunks: _Chunks) -> tuple[MediaFile, MediaFile | None]:
    """After the samples come tags or padding, another file, or else more samples."""
    samples = _find_samples(file, chunks)
    if not samples or samples.end >= file.size:
        return file, None
    end = _past_chunks(file, chunks, samples.end)
    following = _past_tags_and_padding(file, end)
    head = file.read_at(following, HEAD_BYTES)
    is_little = file.size - following < MIN_AUDIO_BYTES
    if not FILE_SIGNATURE.match(head) and (is_little or head.startswith(TAG_SIGNATURES)):
        return file.part(0, end), None
    is_after_tags = end > samples.end or file.read_at(end, HEAD_BYTES).startswith(TAG_SIGNATURES)
    if is_after_tags or FILE_SIGNATURE.match(head):
        return file.part(0, end), file.part(following, file.size)
    end = _before_padding(file)
    return file.part(0, end, samples.patch_to(end)), None


def _find_samples(file: MediaFile, chunks: _Chunks) -> _Samples | None:
    chunk = chunks.first
    for _ in range(MAX_CHUNKS):
        if file.read_at(chunk, 4) == chunks.samples_name:
            field = chunk + chunks.name_bytes, chunks.size_layout
            if file.read_at(0, 4) == b"RF64":
                field = RF64_DATA_SIZE, "<Q"
            origin = chunks.origin(chunk)
            return _Samples(origin, origin + _number(file, *field), *field)
        chunk = chunks.end(file, chunk)
        chunk += -chunk % chunks.alignment
    return None


def _past_chunks(file: MediaFile, chunks: _Chunks, offset: int) -> int:
    for _ in range(MAX_CHUNKS):
        # Zeros fill a chunk up to the alignment, unless its writer forgot them.
        filling = file.read_at(offset, -offset % chunks.alignment)
        chunk = offset if any(filling) else offset + len(filling)
        head, end = file.read_at(chunk, HEAD_BYTES), chunks.end(file, chunk)
        is_chunk = (CHUNK_NAME.match(head) and end <= file.size) or head.startswith(TAG_CHUNKS)
        if not is_chunk or FILE_SIGNATURE.match(head):
            break
        offset = end
    return offset


def _past_tags_and_padding(file: MediaFile, offset: int) -> int:
    offset = _past_id3_tags(file, _past_padding(file, offset))
    if file.read_at(offset, 8) == b"APETAGEX":
        offset += APE_HEADER_BYTES + _number(file, offset + APE_SIZE, "<I")
    if file.read_at(offset, 3) == b"TAG":
        offset += ID3V1_BYTES
    return _past_padding(file, offset)


def _past_id3_tags(file: MediaFile, offset: int) -> int:
    for _ in range(MAX_ID3_TAGS):
        header = ID3_HEADER.match(file.read_at(offset, ID3_HEADER_BYTES))
        if not header:
            break
        flags, size = header.groups()
        offset += sum(byte << 7 * place for place, byte in enumerate(reversed(size)))
        offset += ID3_HEADER_BYTES * (2 if flags[0] & ID3_FOOTER_FLAG else 1)
    return offset


def _past_padding(file: MediaFile, offset: int) -> int:
    """Padding is one byte, again and again."""
    head = file.read_at(offset, HEAD_BYTES)
    filler = head[:1]
    if FILE_SIGNATURE.match(head) or head.startswith(TAG_SIGNATURES):
        return offset
    while block := file.read_at(offset, SCAN_BYTES):
        if block != filler * len(block):
            return offset + len(block) - len(block.lstrip(filler))
        offset += len(block)
    return offset


def _before_padding(file: MediaFile) -> int:
    """A recorder may claim its space beforehand. A short silence at the end is audio."""
    end = file.size
    padding = file.read_at(end - 1, 1) * SCAN_BYTES
    while end > SCAN_BYTES and file.read_at(end - SCAN_BYTES, SCAN_BYTES) == padding:
        end -= SCAN_BYTES
    return end


def _number(file: MediaFile, offset: int, layout: str) -> int:
    """Zero past the file's end."""
    size = struct.calcsize(layout)
    return int(struct.unpack(layout, file.read_at(offset, size).ljust(size, b"\0"))[0])
