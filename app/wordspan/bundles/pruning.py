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
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordspan.backends import BACKENDS
from wordspan.backends.machine import machine_name
from wordspan.bundles import cache, keys
from wordspan.bundles.bundle import in_cache
from wordspan.bundles.source import locate_offline
from wordspan.errors import WordspanError

DIGEST = "[0-9a-f]{16}"
BUILD = re.compile(rf".+-({'|'.join(BACKENDS)})-(int8|fp16|fp32)-{DIGEST}")
COMPILED = re.compile(rf"(compiled|packed)-{DIGEST}")
LEFTOVER = re.compile(rf"\.(?P<entry>{BUILD.pattern}|{COMPILED.pattern})\.(partial|lock)")
RECORD = re.compile(f"checked-{DIGEST}")
UNREADABLE = (OSError, ValueError, KeyError, TypeError, WordspanError)


@dataclass(frozen=True)
class Removed:
    path: Path
    size_bytes: int


def prune(repositories: Iterable[str], *, only_own: bool = False) -> Iterator[Removed]:
    """`repositories` are those that we download from.

    `only_own` spares what other machines made, since only they can tell whether they need it.
    """
    from wordspan.bundles import hub  # Slow to import.

    # A build goes before what was compiled from it, which is then of no use either.
    for folder in [*_named(BUILD), *_named(COMPILED)]:
        if (_is_own(folder) or not only_own) and not _is_current(folder, if_unknown=only_own):
            yield from _remove_unused(folder)
    for path in _named(LEFTOVER):
        yield from _remove_leftover(path)
    for record in _named(RECORD):
        if not _has_its_bundle(record):
            with suppress(OSError):
                record.unlink()
    for path in hub.interrupted_downloads(repositories):
        with suppress(OSError):
            yield _remove(path)


def _named(pattern: re.Pattern[str]) -> list[Path]:
    paths = sorted(cache.root().glob("*"))
    return [path for path in paths if pattern.fullmatch(path.name) and not path.is_symlink()]


def _origin(folder: Path) -> Any:
    return json.loads((folder / cache.ORIGIN_FILE).read_bytes())


def _is_own(folder: Path) -> bool:
    with suppress(*UNREADABLE):
        return bool(_origin(folder)["machine"] == machine_name())
    return False


def _is_current(folder: Path, *, if_unknown: bool) -> bool:
    """Whether making it again, now and here, would give this same entry.

    That is unknown if its checkpoint can't be found: another process may have another hub cache.
    """
    with suppress(*UNREADABLE):
        origin = _origin(folder)
        backend = BACKENDS[origin["runtime"]]
        if "bundle" in origin:
            bundle = Path(origin["bundle"])
            return folder == keys.compiled_entry(origin["label"], bundle, origin["role"], backend)
        source = locate_offline(origin["model"])
        if source:
            return folder == in_cache(source, "", backend, origin["precision"]).folder
    return if_unknown


def _remove_unused(folder: Path) -> Iterator[Removed]:
    # A lock that is taken raises an OSError.
    with suppress(OSError), cache.lock_for(folder).acquire(blocking=False):
        with (folder / cache.ORIGIN_FILE).open("a") as origin:
            fcntl.flock(origin, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Renamed first, so that an interruption leaves no half of it.
            partial = cache.partial_for(folder)
            shutil.rmtree(partial, ignore_errors=True)
            folder.rename(partial)
        yield Removed(folder, _remove(partial).size_bytes)


def _remove_leftover(path: Path) -> Iterator[Removed]:
    """Of a build that was killed, or of an entry that is gone."""
    folder = path.with_name(LEFTOVER.sub(r"\g<entry>", path.name))
    partial = cache.partial_for(folder)
    lock = cache.lock_for(folder)
    with suppress(OSError), lock.acquire(blocking=False):
        if partial.is_dir():
            yield _remove(partial)
        if not folder.exists():
            os.unlink(lock.lock_file)


def _has_its_bundle(record: Path) -> bool:
    with suppress(*UNREADABLE):
        fields = json.loads(record.read_bytes())
        return Path(fields["folder"]).is_dir()
    return False


def _remove(path: Path) -> Removed:
    size_bytes = sum(file.lstat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
    return Removed(path, size_bytes)
