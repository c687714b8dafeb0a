"""Noticing that a built folder's files are no longer as they were written."""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path

CHECKSUMS_FILE = "checksums.json"
EDITABLE = ("manifest.json", CHECKSUMS_FILE)
# Any damage to a hundredth of a file, in one piece, reaches into a sample.
SAMPLES = 128
SAMPLE_BYTES = 4096
UNREADABLE = (OSError, ValueError, AttributeError, KeyError, TypeError)


def record(folder: Path) -> None:
    sums = {}
    for path in _files(folder):
        sums[path.relative_to(folder).as_posix()] = {
            "bytes": path.stat().st_size,
            "samples_sha256": _sampled_digest(path),
            "sha256": _whole_digest(path),
        }
    (folder / CHECKSUMS_FILE).write_text(json.dumps(sums, indent=2) + "\n")


def has_checksums(folder: Path) -> bool:
    return (folder / CHECKSUMS_FILE).exists()


def damage(folder: Path, *, in_full: bool = False) -> str | None:
    """What is wrong, if anything. Unless `in_full`, only samples of each file are read."""
    try:
        sums = json.loads((folder / CHECKSUMS_FILE).read_bytes()).items()
        files = _files(folder)
    except UNREADABLE:
        return f"{CHECKSUMS_FILE} can't be read"
    for name, expected in sums:
        if folder / name not in files:
            return f"{name} is missing"
        try:
            complaint = _mismatch(folder / name, expected, in_full)
        except UNREADABLE:
            complaint = "can't be read"
        if complaint:
            return f"{name} {complaint}"
    return None


def _mismatch(path: Path, expected: Mapping[str, object], in_full: bool) -> str | None:
    size_bytes = path.stat().st_size
    if size_bytes != expected["bytes"]:
        return f"has {size_bytes} bytes, not {expected['bytes']}"
    if _sampled_digest(path) != expected.get("samples_sha256"):
        return "has changed"
    if in_full and _whole_digest(path) != expected.get("sha256"):
        return "has changed"
    return None


def stamp(folder: Path) -> str:
    """Changes when a file is written to. In whole seconds, which a container's layers keep."""
    return repr([(path.name, int(path.stat().st_mtime)) for path in _files(folder)])


def was_written_to(folder: Path, since: float = math.inf) -> bool:
    """After its checksums were. `since` also catches a write that put the file's date back."""
    if not has_checksums(folder):
        return False
    recorded = (folder / CHECKSUMS_FILE).stat()
    changed_after = max(since, recorded.st_ctime)
    stats = (path.stat() for path in _files(folder))
    return any(s.st_mtime > recorded.st_mtime or s.st_ctime > changed_after for s in stats)


def identity(folder: Path) -> str:
    """Stands for the content, without reading it. With checksums, a copy has the same."""
    if has_checksums(folder):
        return (folder / CHECKSUMS_FILE).read_text()
    return fingerprint(_files(folder))


def fingerprint(paths: list[Path]) -> str:
    """Changes when any of them is moved or written to."""
    return repr([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths])


def _files(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in paths if path.relative_to(folder).as_posix() not in EDITABLE)


def _sampled_digest(path: Path) -> str:
    last_start = max(path.stat().st_size - SAMPLE_BYTES, 0)
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        for index in range(SAMPLES + 1):
            file.seek(last_start * index // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


def _whole_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
