"""One job's files. It has ended once it has an answer or an error.

Nothing here makes a missing folder, so a job that is deleted as it runs can write no more.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from wordspan.files import write_private
from wordspan.jobs.errors import UnknownJobError
from wordspan.jobs.records import Failure, Job, Progress, Record, Status, Task

Content = TypeVar("Content")


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def exists(self) -> bool:
        return (self.path / "job.json").exists()

    @property
    def work(self) -> Path:
        """The audio, the options and the finished windows."""
        return self.path / "work"

    def clip(self, index: int) -> Path:
        """The recording, and after it each known speaker's clip."""
        return self.work / f"audio-{index}"

    def create(self, record: Record, task: Task) -> None:
        write_private(self.work / "task.json", msgspec.json.encode(task))
        write_private(self.path / "job.json", msgspec.json.encode(record))

    def record(self) -> Record:
        return _decoded(self._read("job.json"), Record)

    def task(self) -> Task:
        return _decoded(self._read("work/task.json"), Task)

    def answer(self) -> bytes:
        return self._read("answer.json")

    def progress(self) -> Progress:
        with suppress(UnknownJobError):
            return _decoded(self._read("progress.json"), Progress)
        return Progress()

    def outcome(self) -> Status | None:
        if (self.path / "answer.json").exists():
            return "done"
        return "failed" if (self.path / "error.json").exists() else None

    def describe(self, unless_ended: Status = "queued") -> Job:
        status = self.outcome() or unless_ended
        record, progress = self.record(), self.progress()
        return Job(
            id=self.id,
            status=status,
            file=record.file,
            model=record.model,
            created_at=record.created_at,
            done_s=progress.done_s,
            duration=progress.duration,
            error=_decoded(self._read("error.json"), Failure) if status == "failed" else None,
        )

    def save_progress(self, progress: Progress) -> None:
        write_private(self.path / "progress.json", msgspec.json.encode(progress))

    def save_answer(self, body: bytes, duration: float) -> None:
        self.save_progress(Progress(duration, duration))
        write_private(self.path / "answer.json", body)

    def save_error(self, failure: Failure) -> None:
        write_private(self.path / "error.json", msgspec.json.encode(failure))

    def remove_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)

    def size_bytes(self) -> int:
        size = 0
        for parent, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):
                    size += os.stat(os.path.join(parent, name)).st_size
        return size

    def _read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            raise UnknownJobError from None


def _decoded(content: bytes, kind: type[Content]) -> Content:
    return msgspec.json.decode(content, type=kind)
