"""Noticing that a built folder's files are no longer as they were written."""

import hashlib
import json
from pathlib import Path

CHECKSUMS_FILE = "checksums.json"
EDITABLE = ("manifest.json", CHECKSUMS_FILE)
SAMPLES, SAMPLE_BYTES = 128, 4096  # Any damage to a hundredth of a file, in one piece, is in one.


def record(folder: Path) -> None:
    sums = {
        path.relative_to(folder).as_posix(): _sampled(path) | {"sha256": _whole(path)}
        for path in _files(folder)
    }
    (folder / CHECKSUMS_FILE).write_text(json.dumps(sums, indent=2) + "\n")


def damage(folder: Path, *, in_full: bool = False, required: bool = True) -> str | None:
    """What is wrong, if anything. A bundle from an older release has no checksums."""
    if not required and not (folder / CHECKSUMS_FILE).exists():
        return None
    name = CHECKSUMS_FILE
    try:
        sums, files = json.loads((folder / name).read_bytes()), _files(folder)
        for name, expected in sums.items():
            if (path := folder / name) not in files:
                return f"{name} is missing"
            found = _sampled(path) | ({"sha256": _whole(path)} if in_full else {})
            if found["bytes"] != expected["bytes"]:
                return f"{name} has {found['bytes']} bytes, not {expected['bytes']}"
            if not found.items() <= expected.items():
                return f"{name} has changed"
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return f"{name} can't be read"
    return None


def stamp(folder: Path) -> str:
    """Changes when a file is written to. In whole seconds, which a container's layers keep."""
    return repr([(path.name, int(path.stat().st_mtime)) for path in _files(folder)])


def was_written_to(folder: Path) -> bool:
    """Since its checksums were."""
    if not (sums := folder / CHECKSUMS_FILE).exists():
        return False
    return any(path.stat().st_mtime > sums.stat().st_mtime for path in _files(folder))


def identity(folder: Path) -> str:
    """Stands for the content, without reading it. With checksums, a copy has the same."""
    if (sums := folder / CHECKSUMS_FILE).exists():
        return sums.read_text()
    return repr([(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in _files(folder)])


def _files(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in paths if path.relative_to(folder).as_posix() not in EDITABLE)


def _sampled(path: Path) -> dict[str, int | str]:
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        for index in range(SAMPLES + 1):
            file.seek(max(size - SAMPLE_BYTES, 0) * index // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return {"bytes": size, "samples_sha256": digest.hexdigest()}


def _whole(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
