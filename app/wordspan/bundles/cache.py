"""The cache of built things. An entry is either whole or absent."""

import fcntl
import hashlib
import json
import logging
import os
import shutil
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from wordspan.backends.machine import machine_name
from wordspan.bundles import integrity
from wordspan.errors import ModelError
from wordspan.files import renamed_when_whole, write_whole

log = logging.getLogger(__name__)

ORIGIN_FILE = "origin.json"


class CacheError(ModelError):
    """The cache can't be written to."""


class Lease:
    """While it lives, no process prunes the folder. It needs no right to write."""

    def __init__(self, folder: Path) -> None:
        with suppress(OSError):  # Where there are no locks, nothing is pruned either.
            # A folder's own lock doesn't cross NFS.
            descriptor = os.open(folder / ORIGIN_FILE, os.O_RDONLY)
            weakref.finalize(self, os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)


def root() -> Path:
    folder = os.environ.get("WORDSPAN_CACHE") or user_cache_path("wordspan")
    return Path(folder).expanduser().absolute()


def entry(label: str, *key: str) -> Path:
    """`key` is everything that shapes the entry's content."""
    digest = hashlib.sha256("\0".join(key).encode()).hexdigest()[:16]
    return root() / f"{label}-{digest}"


def create_once(folder: Path, fill: Callable[[Path], None], origin: Mapping[str, str]) -> None:
    """Have `fill` write the folder's content, unless another process has or is about to.

    `origin` says what it is made from, by which pruning tells whether it is still of use.
    """

    def fill_and_label(partial: Path) -> None:
        fill(partial)
        (partial / ORIGIN_FILE).write_text(json.dumps({**origin, "machine": machine_name()}))

    if folder.is_dir():
        return
    with _locked(folder):
        if not folder.is_dir():
            write_folder(folder, fill_and_label)


def lock_for(folder: Path) -> FileLock:
    """Held by whoever writes or removes the entry."""
    return FileLock(folder.with_name(f".{folder.name}.lock"))


def partial_for(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.partial")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = lock_for(folder)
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
        # Another process may have removed it or built it again meanwhile.
        damage = folder.is_dir() and integrity.damage(folder, in_full=in_full)
        if damage:
            log.warning("The cached %s is damaged (%s), and is built again.", folder, damage)
            shutil.rmtree(folder)


def write_folder(folder: Path, fill: Callable[[Path], None]) -> None:
    """Whole or not at all, and with its checksums."""
    partial = partial_for(folder)
    with renamed_when_whole(partial, folder):
        partial.mkdir()
        fill(partial)
        integrity.record(partial)


def write_note(path: Path, text: str) -> None:
    """A small entry that only saves work later, so a read-only cache does without it."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text)
