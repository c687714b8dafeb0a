"""Writing a file or a folder so that an interruption leaves no half of it."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_whole(path: Path, text: str) -> None:
    """As UTF-8. A link is followed, and stays a link."""
    if path.exists() and not path.is_file():  # A pipe or a device can't be replaced.
        path.write_text(text, "utf-8")
        return
    path = path.resolve()
    partial = _partial_for(path)
    with renamed_when_whole(partial, path):
        partial.write_text(text, "utf-8")
        if path.exists():
            shutil.copymode(path, partial)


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
            with path.open("rb") as file:
                os.fsync(file)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
