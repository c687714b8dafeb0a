"""The queue, on DBOS Transact. Its database holds ids, times and statuses, and no client's words.

This is slow to import. All calls but the workflows' block, and so belong in a thread.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import sqlalchemy
from dbos import (
    DBOS,
    DBOSClient,
    DBOSConfig,
    DBOSPortableJSONSerializer,
    EnqueueOptions,
    WorkflowStatus,
)
from dbos import error as dbos_error

from wordspan.errors import WordspanError
from wordspan.files import PRIVATE_FILE
from wordspan.jobs.errors import StoreError, StoreFullError
from wordspan.jobs.records import Job, Status
from wordspan.jobs.store import JOB_ID

log = logging.getLogger(__name__)

# These names are stored. The default version would follow the source, and an upgrade strand jobs.
APPLICATION, VERSION = "wordspan", "1"
JOB, WEBHOOK = "job", "webhook"
ENGINE_STATUSES: dict[Status, list[str]] = {
    "queued": ["ENQUEUED"],
    "running": ["PENDING"],
    "done": ["SUCCESS"],
    "failed": ["ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
}
MAX_RESTARTS = 50  # Of a server while it runs one job. That job may be the cause.
DISK_ATTEMPTS, LONGEST_DISK_WAIT_S = 10_000, 60  # A week.
WEBHOOK_ATTEMPTS = 36  # A day: the pauses double from a second to an hour.
PAGE_ROWS, CONNECT_S = 32, 5


class JobFailedError(WordspanError):
    """It gives a workflow its status. The cause is in the job's folder."""


@dataclass(frozen=True)
class Entry:
    id: str
    status: Status
    enqueued_ms: int
    """On SQLite it may be in whole seconds."""
    created_at: float
    executor_id: str


def sqlite_url(path: Path) -> str:
    path.touch(PRIVATE_FILE)
    return sqlalchemy.URL.create("sqlite", database=str(path)).render_as_string()


def postgres_url(given: str) -> str:
    url = sqlalchemy.make_url(given).set(drivername="postgresql")
    url = url.set(query={"connect_timeout": str(CONNECT_S)} | dict(url.query))
    return url.render_as_string(hide_password=False)


class Engine:
    def __init__(self, url: str) -> None:
        """From now on jobs can be added and read. None runs before `start`."""
        _quieten_log()
        with _using_database():
            DBOS.migrate(url)
            self._client = DBOSClient(
                system_database_url=url,
                serializer=DBOSPortableJSONSerializer(),
                application_name=APPLICATION,
                retry_connection_errors=False,
            )
        self._url, self._launching = url, threading.Lock()
        self._queues: Sequence[str] = ()
        self._is_stopped = False

    def start(
        self,
        executor_id: str,
        models: Sequence[str],
        at_once: int,
        run: Callable[[str, int], Awaitable[bool]],
        deliver: Callable[[str], Awaitable[None]] | None,
    ) -> None:
        """Each model has a queue, so that a job waits for a server that has its own."""
        limits: dict[str, int | None] = dict.fromkeys(map(_queue, models), at_once)
        limits |= {WEBHOOK: None} if deliver else {}
        with self._launching, _using_database():
            if self._queues or self._is_stopped:
                return
            for name, limit in limits.items():
                self._client.register_queue(name, worker_concurrency=limit)
            DBOS.destroy(destroy_registry=True)  # Left by a launch that failed.
            DBOS(config=self._config(executor_id))
            _define_job(run, self._wake)
            if deliver:
                _define_webhook(deliver)
            DBOS.listen_queues(list(limits))
            DBOS.launch()
            self._queues = list(limits)
        self._wake()

    def stop(self) -> None:
        """What was running goes on at the next start, or on another replica."""
        with self._launching:
            self._queues, self._is_stopped = (), True
            DBOS.destroy()

    def enqueue(self, job: Job) -> None:
        """A second call for one job does nothing."""
        self._enqueue(JOB, job.id, _queue(job.model), job)

    def enqueue_webhook(self, job: Job) -> None:
        self._enqueue(WEBHOOK, f"{job.id}-{WEBHOOK}", WEBHOOK, job)

    def recover(self, executor_id: str) -> None:
        """Queues again what a server that is gone was running."""
        with _using_database():
            DBOS.recover_workflows([executor_id])
        self._wake()

    def remove(self, job_id: str) -> None:
        with _using_database():
            self._client.delete_workflows([job_id, f"{job_id}-{WEBHOOK}"])

    def entry(self, job_id: str) -> Entry | None:
        return next(iter(self._list(workflow_ids=[job_id])), None)

    def newest(
        self, statuses: Sequence[Status] = (), after: Entry | None = None
    ) -> Iterator[Entry]:
        """Read from the database only as far as the caller goes."""
        filters = {"status": _engine_statuses(statuses), "name": JOB, "sort_desc": True}
        if after:
            filters["end_time"] = _timestamp(after.enqueued_ms / 1000)
        for doublings in count():
            rows = self._list(limit=(limit := PAGE_ROWS << doublings), **filters)
            # The database doesn't order those of one time, and some may lie past the page.
            last_ms = rows[-1].enqueued_ms if len(rows) == limit else -1
            for row in sorted(rows, key=_order, reverse=True):
                if row.enqueued_ms > last_ms and (not after or _order(row) < _order(after)):
                    yield row
            if last_ms < 0:
                return
            filters["end_time"] = _timestamp(last_ms / 1000)

    def with_status(self, *statuses: Status, limit: int | None = None) -> list[Entry]:
        """The oldest first."""
        return self._list(name=JOB, status=_engine_statuses(statuses), limit=limit)

    def ended_before(self, time_s: float) -> list[Entry]:
        return self._list(name=JOB, completed_before=_timestamp(time_s))

    def busy_executors(self) -> set[str]:
        return {entry.executor_id for entry in self._list(status=ENGINE_STATUSES["running"])}

    def _list(self, **filters: Any) -> list[Entry]:
        with _using_database():
            rows = self._client.list_workflows(load_input=False, load_output=False, **filters)
        return list(map(_entry, rows))

    def _enqueue(self, workflow: str, workflow_id: str, queue: str, job: Job) -> None:
        options = EnqueueOptions(
            workflow_name=workflow,
            workflow_id=workflow_id,
            queue_name=queue,
            app_version=VERSION,
            attributes={"created_at": job.created_at},
        )
        with _using_database():
            self._client.enqueue(options, job.id)
        self._wake()

    def _wake(self) -> None:
        """Or a job would wait for the next poll, up to a second."""
        with suppress(dbos_error.DBOSException):  # It has just been stopped.
            for queue in self._queues:
                DBOS.wake_queue(queue)

    def _config(self, executor_id: str) -> DBOSConfig:
        return DBOSConfig(
            name=APPLICATION,
            application_version=VERSION,
            executor_id=executor_id,
            system_database_url=self._url,
            serializer=DBOSPortableJSONSerializer(),
            run_migrations=False,
            log_level="WARNING",
        )


def _define_job(run: Callable[[str, int], Awaitable[bool]], on_end: Callable[[], None]) -> None:
    @DBOS.step(
        name="run",
        retries_allowed=True,
        max_attempts=DISK_ATTEMPTS,
        max_interval_seconds=LONGEST_DISK_WAIT_S,
    )
    async def step(job_id: str) -> bool:
        return await run(job_id, 1 + ((DBOS.step_status and DBOS.step_status.current_attempt) or 0))

    @DBOS.workflow(name=JOB, max_recovery_attempts=MAX_RESTARTS)
    async def job(job_id: str) -> None:
        if task := asyncio.current_task():
            task.add_done_callback(lambda _: on_end())
        if not await step(job_id):
            raise JobFailedError


def _define_webhook(deliver: Callable[[str], Awaitable[None]]) -> None:
    @DBOS.step(
        name="deliver", retries_allowed=True, max_attempts=WEBHOOK_ATTEMPTS, durable_retries=True
    )
    async def step(job_id: str) -> None:
        await deliver(job_id)

    @DBOS.workflow(name=WEBHOOK, max_recovery_attempts=None)
    async def webhook(job_id: str) -> None:
        await step(job_id)


@contextmanager
def _using_database() -> Iterator[None]:
    try:
        yield
    except (sqlalchemy.exc.SQLAlchemyError, dbos_error.DBOSException) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        kind = StoreFullError if "disk is full" in cause or "No space" in cause else StoreError
        raise kind(f"The jobs' database can't be used: {cause}") from error


def _quieten_log() -> None:
    """Its faults take one line each, and name no job: an id is all it takes to read one."""
    logger = logging.getLogger("dbos")
    logger.setLevel(logging.WARNING)
    logger.handlers, logger.propagate = [_OneLine()], False


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else ""
        if not isinstance(error, JobFailedError | dbos_error.DBOSNonExistentWorkflowError):
            line = f"{record.getMessage()} {error}".strip().partition("\n")[0]
            log.warning("Jobs: %s", JOB_ID.sub("of a job", line))


def _queue(model: str) -> str:
    return f"{JOB}:{model}"


def _engine_statuses(statuses: Sequence[Status]) -> list[str]:
    return [name for status in statuses for name in ENGINE_STATUSES[status]]


def _entry(row: WorkflowStatus) -> Entry:
    fitting = (status for status, names in ENGINE_STATUSES.items() if row.status in names)
    status: Status = next(fitting, "queued")
    created_at = (row.attributes or {}).get("created_at", 0)
    return Entry(row.workflow_id, status, row.created_at or 0, created_at, row.executor_id or "")


def _order(entry: Entry) -> tuple[int, float, str]:
    return entry.enqueued_ms, entry.created_at, entry.id


def _timestamp(time_s: float) -> str:
    """DBOS truncates it to milliseconds, so half of one is added."""
    return datetime.fromtimestamp(time_s + 0.0005, UTC).isoformat()
