"""Taking a stored job to its end, from wherever it was left."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from pathlib import Path

from wordspan.errors import ModelError, WordspanError
from wordspan.jobs.checkpoints import Checkpoints
from wordspan.jobs.errors import StoreError, StoreFullError, UnknownJobError
from wordspan.jobs.folder import JobFolder
from wordspan.jobs.records import Failure, Progress
from wordspan.jobs.store import Store, using_disk
from wordspan.options import Options
from wordspan.pipeline import result
from wordspan.pipeline.executor import Priority
from wordspan.pipeline.remembering import RememberingExecutor
from wordspan.serving.service import RecordingRequest, Service

log = logging.getLogger(__name__)

ATTEMPTS = 7  # For a fault of the server, and not of the job. Together they take a minute.


@dataclass(frozen=True)
class JobRunner:
    service: Service
    store: Store
    to_failure: Callable[[Exception], Failure]

    async def run(self, folder: JobFolder, attempt: int) -> None:
        """Raises `StoreError` or `ModelError` if it should be tried again."""
        try:
            with using_disk():
                if not folder.outcome():
                    await self._answer(folder)
        except Exception as error:
            if not folder.exists:
                raise UnknownJobError from None
            may_pass = isinstance(error, ModelError | StoreError) and attempt < ATTEMPTS
            if may_pass or isinstance(error, StoreFullError):
                raise
            if not isinstance(error, WordspanError):
                log.exception("A job has failed.")
            with using_disk():
                await asyncio.to_thread(folder.save_error, self.to_failure(error))
        await asyncio.to_thread(folder.remove_work)

    async def _answer(self, folder: JobFolder) -> None:
        await self.service.until_ready()
        task, service = await asyncio.to_thread(folder.task), self.service
        record, checkpoints = folder.record(), Checkpoints(folder.work, self.store.has_disk_for)
        report = partial(_report, folder)
        with ExitStack() as files:
            paths = takewhile(Path.exists, map(folder.clip, count(1)))
            request = RecordingRequest(
                files.enter_context(folder.clip(0).open("rb")),
                service.bundle(record.model),
                Options.parse(task.options),
                [files.enter_context(path.open("rb")) for path in paths],
                RememberingExecutor(service.executor, checkpoints, Priority.IDLE),
                record.names_model,
            )
            if task.text is None:
                answer = await service.transcribe(request, report)
            else:
                answer = await service.align(request, task.text, report)
        await asyncio.to_thread(_save_answer, folder, answer)


async def _report(folder: JobFolder, progress: result.Progress) -> None:
    await asyncio.to_thread(_save_progress, folder, progress)


def _save_progress(folder: JobFolder, progress: result.Progress) -> None:
    """It is also how a job learns that another replica has deleted it."""
    if not folder.exists:
        raise UnknownJobError
    done_s = round(progress.done_s, 3)
    duration = round(max(progress.total_s, done_s), 3) if progress.total_s else None
    with suppress(OSError):
        if done_s > folder.progress().done_s:
            folder.save_progress(Progress(done_s, duration))


def _save_answer(folder: JobFolder, answer: result.Result) -> None:
    """In the bytes that `/transcribe` sends."""
    body = json.dumps(answer.to_transcript().to_dict(), ensure_ascii=False, separators=(",", ":"))
    folder.save_answer(body.encode(), answer.duration_s)
