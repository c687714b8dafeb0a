"""The data folder, which holds all that a client sent or will get. docs/jobs.md has its layout."""

import base64
import errno
import hashlib
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock
from msgspec.structs import replace

from wordspan.files import DISK_FULL, PRIVATE_FILE, PRIVATE_FOLDER, sync, write_private
from wordspan.jobs.errors import KeyReusedError, StoreError, StoreFullError, UnknownJobError
from wordspan.jobs.folder import JobFolder
from wordspan.jobs.records import Record, Status, Task

VERSION = 1
JOB_ID = re.compile(r"job_[0-9a-f]{32}")
CHUNK_BYTES = 1 << 20
# New audio and finished windows leave this much of the disk, for answers and the database.
RESERVE_BYTES, RESERVE_SHARE = 64 << 20, 0.05


@dataclass(frozen=True)
class Submission:
    record: Record
    task: Task
    clips: Sequence[IO[bytes]]
    """The recording, and after it each known speaker's clip."""
    fields: object
    """All else that the client chose, as JSON. A repeat of it must have the same."""


@dataclass(frozen=True)
class Usage:
    size_bytes: int
    outcome: Status | None


class Store:
    def __init__(self, root: Path, max_gb: float) -> None:
        self.root, self._max_gb = root.expanduser().absolute(), max_gb
        self._ended: dict[str, Usage] = {}

    @property
    def exists(self) -> bool:
        return os.path.exists(self.root / "store.json")

    def open(self) -> None:
        """Makes it, if there is none."""
        for name in ("", "jobs", "keys", "executors"):
            (self.root / name).mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        with self._locked():
            if not self.exists:
                write_private(self.root / "store.json", json.dumps({"version": VERSION}).encode())
        version = json.loads((self.root / "store.json").read_bytes())["version"]
        if version > VERSION:
            raise StoreError(f"The jobs in --data-dir are of a later release (version {version}).")

    def folder(self, job_id: str) -> JobFolder:
        if not JOB_ID.fullmatch(job_id):
            raise UnknownJobError
        return JobFolder(self.root / "jobs" / job_id)

    def folders(self) -> list[JobFolder]:
        return list(map(self.folder, self._ids()))

    def with_key(self, key: str | None) -> JobFolder | None:
        with suppress(FileNotFoundError):
            if key and (folder := self.folder((self.root / "keys" / key).read_text())).exists:
                return folder
        return None

    def add(self, submission: Submission, scratch: Path) -> JobFolder:
        """On disk and synced. A repeat gives the job that is there."""
        digest = _digest(submission)
        if earlier := self._repeated(submission.record.key, digest):
            return earlier
        size_bytes = sum(clip.seek(0, os.SEEK_END) for clip in submission.clips)
        staged = JobFolder(scratch / f"job_{secrets.token_hex(16)}")
        self.require_room(size_bytes)
        try:
            _write(staged, submission, digest)
            with self._locked():
                return self._repeated(submission.record.key, digest) or self._commit(staged)
        finally:
            shutil.rmtree(staged.path, ignore_errors=True)

    def remove(self, folder: JobFolder, scratch: Path) -> None:
        """Moved away first, so that no half of it is ever seen."""
        removed = scratch / folder.id
        with self._locked():
            key = folder.record().key
            folder.path.rename(removed)
            if key:
                (self.root / "keys" / key).unlink(missing_ok=True)
        sync(folder.path.parent)
        shutil.rmtree(removed)

    def usages(self) -> list[Usage]:
        """Of every job. One that has ended can't change, and is read only once."""
        usages = {id: self._ended.get(id) or _usage(self.folder(id)) for id in self._ids()}
        self._ended = {id: usage for id, usage in usages.items() if usage.outcome}
        return list(usages.values())

    def require_room(self, size_bytes: int) -> None:
        self._require_quota(size_bytes)
        if not self.has_disk_for(size_bytes):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def has_disk_for(self, size_bytes: int) -> bool:
        disk = shutil.disk_usage(self.root)
        return disk.free - size_bytes >= min(RESERVE_BYTES, RESERVE_SHARE * disk.total)

    def webhook_secret(self) -> str:
        """For a server that was given none."""
        path = self.root / "webhook-secret"
        with self._locked():
            if not path.exists():
                write_private(path, b"whsec_" + base64.b64encode(secrets.token_bytes(32)))
        return path.read_text().strip()

    def _require_quota(self, size_bytes: int) -> None:
        if sum(usage.size_bytes for usage in self.usages()) + size_bytes > self._max_gb * 1e9:
            limit = f"--max-data-gb ({self._max_gb:g})"
            raise StoreFullError(f"The stored jobs would pass {limit}. Delete some.")

    def _ids(self) -> list[str]:
        return list(filter(JOB_ID.fullmatch, os.listdir(self.root / "jobs")))

    def _repeated(self, key: str | None, digest: str) -> JobFolder | None:
        earlier = self.with_key(key)
        if earlier and earlier.record().digest != digest:
            raise KeyReusedError
        return earlier

    def _commit(self, staged: JobFolder) -> JobFolder:
        """The key comes first. A crash between the two then leaves only a key that is free."""
        self._require_quota(staged.size_bytes())  # Others may have been stored meanwhile.
        if key := staged.record().key:
            write_private(self.root / "keys" / key, staged.id.encode())
        folder = self.folder(staged.id)
        staged.path.rename(folder.path)
        sync(folder.path.parent)
        return folder

    def _locked(self) -> FileLock:
        return FileLock(self.root / "store.lock", mode=PRIVATE_FILE)


@contextmanager
def using_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL:
            raise StoreFullError("The server has no disk space left for jobs.") from None
        raise StoreError(f"Jobs can't be kept in --data-dir: {error.strerror}.") from error


def _usage(folder: JobFolder) -> Usage:
    outcome = None if folder.work.exists() else folder.outcome()
    return Usage(folder.size_bytes(), outcome)


def _digest(submission: Submission) -> str:
    """Only a job with a key can be repeated."""
    if not submission.record.key:
        return ""
    digest = hashlib.sha256(json.dumps(submission.fields, sort_keys=True).encode())
    for clip in submission.clips:
        digest.update(b"%d:" % clip.seek(0, os.SEEK_END))
        clip.seek(0)
        while chunk := clip.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def _write(folder: JobFolder, submission: Submission, digest: str) -> None:
    folder.path.mkdir(PRIVATE_FOLDER)
    folder.work.mkdir(PRIVATE_FOLDER)
    for index, clip in enumerate(submission.clips):
        clip.seek(0)
        write_private(folder.clip(index), clip)
    record = replace(submission.record, created_at=round(time.time(), 3), digest=digest)
    folder.create(record, submission.task)
