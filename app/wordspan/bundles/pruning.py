"""Removing what the cache no longer needs.

Only names of our own making are looked at, so a bundle of the user's is safe even in the cache's
folder. What a process holds a `Lease` on, or is writing, stays.
"""

import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from wordspan.backends import BACKENDS
from wordspan.bundles import cache, keys
from wordspan.bundles.bundle import in_cache
from wordspan.bundles.source import locate_offline
from wordspan.errors import WordspanError

BUILD = rf".+-({'|'.join(BACKENDS)})-(int8|fp16|fp32)"
ENTRY = re.compile(rf"({BUILD}|compiled|packed)-[0-9a-f]{{16}}")
LEFTOVER = re.compile(rf"\.(?P<entry>{ENTRY.pattern})\.(partial|lock)")
RECORD = re.compile(r"(checked|intact)-[0-9a-f]{16}")
UNREADABLE = (OSError, ValueError, KeyError, TypeError, WordspanError)


@dataclass(frozen=True)
class Removed:
    path: Path
    size_bytes: int


def prune(repositories: Iterable[str], *, older_releases: bool) -> Iterator[Removed]:
    """`repositories` are those that we download from.

    `older_releases` also removes the entries that don't say what they were made from. Those
    releases take no leases, so only the user knows that none of them is running.
    """
    from wordspan.bundles import hub  # Slow to import.

    # A build goes before what was compiled from it, which is then of no use either.
    for folder in sorted(_named(ENTRY), key=lambda path: not re.match(BUILD, path.name)):
        is_labelled = (folder / cache.ORIGIN_FILE).exists()
        if (is_labelled or older_releases) and not _is_current(folder):
            yield from _remove_unused(folder)
    for path in _named(LEFTOVER):
        yield from _remove_leftover(path)
    for record in _named(RECORD):
        with suppress(OSError):
            _remove_if_stale(record, older_releases)
    for path in hub.interrupted_downloads(repositories):
        with suppress(OSError):
            yield _remove(path)


def _named(pattern: re.Pattern[str]) -> list[Path]:
    paths = sorted(cache.root().glob("*"))
    return [path for path in paths if pattern.fullmatch(path.name) and not path.is_symlink()]


def _is_current(folder: Path) -> bool:
    """Whether making it again, now and here, would give this same entry."""
    with suppress(*UNREADABLE):
        origin = json.loads((folder / cache.ORIGIN_FILE).read_bytes())
        backend = BACKENDS[origin["runtime"]]
        if "bundle" in origin:
            bundle = Path(origin["bundle"])
            return folder == keys.compiled_entry(origin["label"], bundle, origin["role"], backend)
        if source := locate_offline(origin["model"]):
            return folder == in_cache(source, "", backend, origin["precision"]).folder
    return False


def _remove_unused(folder: Path) -> Iterator[Removed]:
    with suppress(OSError), ExitStack() as held:  # A lock that is taken raises one.
        held.enter_context(cache.lock_for(folder).acquire(blocking=False))
        held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Renamed first, so that an interruption leaves no half of it.
        shutil.rmtree(partial := cache.partial_for(folder), ignore_errors=True)
        yield Removed(folder, _remove(folder.rename(partial)).size_bytes)


def _remove_leftover(path: Path) -> Iterator[Removed]:
    """Of a build that was killed, or of an entry that is gone."""
    folder = path.with_name(LEFTOVER.sub(r"\g<entry>", path.name))
    with suppress(OSError), (lock := cache.lock_for(folder)).acquire(blocking=False):
        if (partial := cache.partial_for(folder)).is_dir():
            yield _remove(partial)
        if not folder.exists():
            os.unlink(lock.lock_file)


def _remove_if_stale(record: Path, older_releases: bool) -> None:
    try:
        is_stale = not Path(json.loads(record.read_bytes())["folder"]).is_dir()
    except UNREADABLE:
        is_stale = older_releases
    if is_stale:
        record.unlink()


def _remove(path: Path) -> Removed:
    size_bytes = sum(file.lstat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
    return Removed(path, size_bytes)
