"""The cache of built things. An entry is either whole or absent."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from wordspan.bundles import integrity
from wordspan.errors import ModelError

log = logging.getLogger(__name__)


class CacheError(ModelError):
    """The cache can't be written to."""


def entry(label: str, *key: str) -> Path:
    """`key` is everything that shapes the entry's content."""
    root = Path(os.environ.get("WORDSPAN_CACHE") or user_cache_path("wordspan"))
    digest = hashlib.sha256("\0".join(key).encode()).hexdigest()[:16]
    return root.expanduser().absolute() / f"{label}-{digest}"


def create_once(folder: Path, fill: Callable[[Path], None]) -> None:
    """Have `fill` write the folder's content, unless another process has or is about to."""
    if folder.is_dir():
        return
    with _locked(folder):
        if not folder.is_dir():
            write_whole(folder, fill)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_name(f".{folder.name}.lock"))
        try:
            lock.acquire(blocking=False)
            lock.release()
        except Timeout:
            log.info("Waiting for another process to finish %s", folder)
        with lock:
            yield
    except OSError as error:
        raise CacheError(
            f"Can't write to the cache at {folder.parent}: {error.strerror or error}. "
            "Set WORDSPAN_CACHE to move it."
        ) from error


def discard_if_damaged(folder: Path, *, in_full: bool = False) -> None:
    """So that it is built again. A process that has its files open keeps them."""
    if not folder.is_dir() or not integrity.damage(folder, in_full=in_full):
        return
    with _locked(folder):
        if folder.is_dir() and (damage := integrity.damage(folder, in_full=in_full)):
            log.warning("The cached %s is damaged (%s), and is built again.", folder, damage)
            shutil.rmtree(folder)


def cached_folder(label: str, key: Sequence[str], fill: Callable[[Path], None]) -> Path:
    """How a backend keeps what depends on the machine."""
    discard_if_damaged(folder := entry(label, *key))
    create_once(folder, fill)
    return folder


def write_whole(folder: Path, fill: Callable[[Path], None]) -> None:
    """Write under another name and rename, so that an interruption leaves no half of it."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # Left by a process that was killed.
    partial.mkdir()
    try:
        fill(partial)
        integrity.record(partial)
        for path in filter(Path.is_file, partial.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex}")
    partial.write_text(text, "utf-8")
    partial.replace(path)
