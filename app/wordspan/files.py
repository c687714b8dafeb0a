"""Writing a file or a folder so that an interruption leaves no half of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def write_whole(path: Path, text: str) -> None:
    """As UTF-8. A link is followed, and stays a link."""
    if path.exists() and not path.is_file():  # A pipe or a device can't be replaced.
        path.write_text(text, "utf-8")
        return
    path = path.resolve()
    # A name of its own, as two processes may write the same file at once.
    partial = path.with_name(f".{uuid4().hex}.partial")
    with renamed_when_whole(partial, path):
        partial.write_text(text, "utf-8")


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
