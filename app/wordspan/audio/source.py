"""Everything that a caller may hand over as audio."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, TypeAlias
from urllib.error import URLError
from urllib.request import DataHandler, OpenerDirector, UnknownHandler

import numpy as np
from numpy.typing import NDArray

from wordspan.audio.recording import Recording, Track, from_array
from wordspan.errors import AudioError, OptionError

AudioInput: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | NDArray[Any] | list[float]


@contextmanager
def open_recording(
    source: AudioInput,
    sample_rate: int | None = None,
    track: Track = None,
    *,
    is_exact: bool = False,
) -> Iterator[Recording]:
    if isinstance(source, list | tuple):
        source = _to_array(source)
    if isinstance(source, np.ndarray):
        if track:
            raise OptionError("An array has only track 0.", "track")
        yield from_array(source, sample_rate)
        return
    if sample_rate is not None:
        raise OptionError("sample_rate= is only for arrays; a file has its own.", "sample_rate")
    from wordspan.audio.decode import decode  # The server's own process must do without FFmpeg.

    with ExitStack() as stack:
        yield stack.enter_context(decode(_seekable(source, stack), track, is_exact=is_exact))


def _to_array(samples: Sequence[float]) -> NDArray[Any]:
    """Python's integers have no width, so they are taken for the usual 16 bits."""
    try:
        array = np.array(samples)
        return np.array(samples, np.int16) if array.dtype.kind == "i" else array
    except (ValueError, OverflowError) as error:
        message = "A list of samples holds floats within ±1, or 16-bit integers."
        raise AudioError(message) from error


def read_data_url(url: str, option: str) -> bytes:
    reader = OpenerDirector()  # With these handlers alone, it opens no file and no address.
    reader.add_handler(DataHandler())
    reader.add_handler(UnknownHandler())
    try:
        with reader.open(url) as content:
            return bytes(content.read())
    except (ValueError, URLError):
        raise OptionError(f"{option} must be a file, or a data URL.", option) from None


def _seekable(source: str | os.PathLike[str] | bytes | IO[bytes], stack: ExitStack) -> IO[bytes]:
    """A file that starts at offset 0 and can be rewound: an MP4 may have its index at the end."""
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        try:
            source = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        except OSError as error:
            raise AudioError(f"Can't read the file: {error.strerror}.") from error
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        kind = type(source).__name__
        raise TypeError(f"audio must be a path, bytes, a binary file or an array, not {kind}")
    if source.seekable() and source.tell() == 0:
        return source
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    return copy
