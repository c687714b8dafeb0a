"""Writing a file or a folder so that an interruption leaves no half of it."""

import errno
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO
from uuid import uuid4

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def write_whole(path: Path, content: str | bytes) -> None:
    """A string goes as UTF-8."""
    with written_whole(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """A link is followed, and stays a link."""
    if path.exists() and not path.is_file():  # A pipe or a device can't be replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = _partial_for(path)
    with renamed_when_whole(partial, path):
        with partial.open("wb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, partial)


def write_private(path: Path, content: bytes | IO[bytes]) -> None:
    """For its owner only. Its name too is on the disk when this returns."""
    partial = _partial_for(path)
    with renamed_when_whole(partial, path):
        partial.touch(PRIVATE_FILE)
        with partial.open("wb") as file:
            shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
    sync(path.parent)


def sync(path: Path) -> None:
    """A file's content, or the names in a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def keep_copy(path: Path, suffix: str) -> Path:
    """Beside it, under a name that is free: `talk.srt` gives `talk.old-1.srt`."""
    stem = path.name.removesuffix(suffix)
    names = (path.with_name(f"{stem}.old-{number}{suffix}") for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    partial = _partial_for(copy)
    with renamed_when_whole(partial, copy):
        shutil.copy2(path, partial)
    return copy


def _partial_for(path: Path) -> Path:
    """A name of its own, as two processes may write the same file at once."""
    return path.with_name(f".{uuid4().hex}.partial")


@contextmanager
def renamed_when_whole(partial: Path, path: Path) -> Iterator[None]:
    """The block writes `partial`, a file or a folder. It then becomes `path`, or is removed."""
    _remove(partial)  # Left by a process that was killed.
    try:
        yield
        _flush(partial)
        partial.replace(path)
    finally:
        _remove(partial)


def _flush(written: Path) -> None:
    """Else a power cut could leave the new name on the disk without its content."""
    for path in (written, *written.rglob("*")):
        if path.is_file():
            sync(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
