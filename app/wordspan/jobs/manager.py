"""A server's jobs, for its event loop. The engine is loaded once there has been a job."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from wordspan.jobs import webhooks
from wordspan.jobs.errors import StoreError, UnknownJobError
from wordspan.jobs.folder import JobFolder
from wordspan.jobs.records import Failure, Job, Status
from wordspan.jobs.store import Store, Submission, using_disk
from wordspan.jobs.work import JobRunner
from wordspan.serving.service import Service
from wordspan.settings import Settings

if TYPE_CHECKING:
    from wordspan.jobs.ledger import Ledger

log = logging.getLogger(__name__)

Output = TypeVar("Output")

TIDY_S = 5.0
THREADS = 64  # Of their own, so that a slow disk or database holds up no request.
LEAST_AT_ONCE = 2  # One job can use every worker. With a second, a long one holds up no others.


class JobManager:
    def __init__(
        self, service: Service, settings: Settings, to_failure: Callable[[Exception], Failure]
    ) -> None:
        self._service, self._settings, self._to_failure = service, settings, to_failure
        self._store = Store(settings.data_dir, settings.max_data_gb)
        self._runner = JobRunner(service, self._store, to_failure)
        self._ledger: Ledger | None = None
        self._opening, self._is_open = threading.Lock(), asyncio.Event()
        self._threads, self._loop = ThreadPoolExecutor(THREADS), asyncio.get_running_loop()
        self._running: dict[str, asyncio.Task[object] | None] = {}

    @property
    def _has_had_jobs(self) -> bool:
        """Or its replicas may have."""
        return bool(self._ledger or self._settings.jobs_database or self._store.exists)

    async def require_room(self, size_bytes: int, key: str | None) -> None:
        """Before an upload is read. A repeat takes none."""

        def check(ledger: "Ledger") -> None:
            if not self._store.with_key(key):
                self._store.require_room(size_bytes)

        if self._has_had_jobs:
            await self._call(check)

    async def add(self, submission: Submission) -> Job:
        return await self._call(lambda ledger: ledger.add(submission))

    async def get(self, job_id: str) -> Job:
        if job_id in self._running:  # Clients poll, and the database would cost the job its core.
            return await self.read(job_id, lambda folder: folder.describe("running"))
        self._require_any()
        return await self._call(lambda ledger: ledger.get(job_id))

    async def read(self, job_id: str, part: Callable[[JobFolder], Output]) -> Output:
        self._require_any()
        return await self._call(lambda _: part(self._store.folder(job_id)))

    async def page(self, status: Status | None, after: str | None, limit: int) -> list[Job]:
        if not self._has_had_jobs:
            return []
        return await self._call(lambda ledger: ledger.page(status, after, limit))

    async def remove(self, job_id: str) -> None:
        self._require_any()
        await self._call(lambda ledger: ledger.remove(job_id))
        if task := self._running.get(job_id):
            task.cancel()

    async def census(self) -> tuple[Counter[Status], float]:
        """The count for each status, and the age of the oldest that has not ended."""
        if not self._has_had_jobs:
            return Counter(), 0
        return await self._call(lambda ledger: (ledger.counts(), ledger.oldest_age_s()))

    async def run(self) -> None:
        """Works on jobs until cancelled. They can still be added and read after that."""
        await self._service.until_ready()
        if not self._has_had_jobs:
            await self._is_open.wait()
        last_failure = ""
        try:
            while True:
                try:
                    await self._call(self._start_and_tidy)
                except StoreError as error:
                    if str(error) != last_failure:
                        log.error("%s", last_failure := str(error))
                await asyncio.sleep(TIDY_S)
        finally:
            if self._ledger:
                await self._loop.run_in_executor(self._threads, self._ledger.engine.stop)

    def _require_any(self) -> None:
        if not self._has_had_jobs:
            raise UnknownJobError

    async def _call(self, function: Callable[["Ledger"], Output]) -> Output:
        def call() -> Output:
            with using_disk():
                return function(self._ledger or self._open())

        return await self._loop.run_in_executor(self._threads, call)

    def _open(self) -> "Ledger":
        with self._opening:
            if not self._ledger:
                self._store.open()
                from wordspan.jobs.ledger import GIVEN_UP, Ledger

                self._ledger = Ledger(self._store, self._settings, self._to_failure(GIVEN_UP))
                self._loop.call_soon_threadsafe(self._is_open.set)
            return self._ledger

    def _start_and_tidy(self, ledger: "Ledger") -> None:
        at_once = max(len(self._service.workers.workers), LEAST_AT_ONCE)
        deliver = partial(self._deliver, self._secret()) if self._settings.webhook_allow else None
        executor_id, models = ledger.executors.own_id, self._service.names
        ledger.engine.start(executor_id, models, at_once, self._run_on_own_loop, deliver)
        ledger.tidy()

    def _secret(self) -> str:
        given = self._settings.webhook_secret
        return given.get_secret_value() if given else self._store.webhook_secret()

    async def _run_on_own_loop(self, job_id: str, attempt: int) -> bool:
        """The engine calls this on its loop."""
        running = asyncio.run_coroutine_threadsafe(self._run(job_id, attempt), self._loop)
        return await asyncio.wrap_future(running)

    async def _run(self, job_id: str, attempt: int) -> bool:
        """Whether it has an answer."""
        folder = self._store.folder(job_id)
        self._running[job_id] = asyncio.current_task()
        try:
            with suppress(UnknownJobError):
                await self._runner.run(folder, attempt)
                await self._call(lambda ledger: ledger.announce(folder))
        finally:
            del self._running[job_id]
        return folder.outcome() == "done"

    async def _deliver(self, secret: str, job_id: str) -> None:
        with suppress(UnknownJobError):
            folder = self._store.folder(job_id)
            url = folder.record().webhook_url or ""
            webhooks.check_url(url, self._settings.webhook_allow)  # The list may have changed.
            await webhooks.deliver(folder.describe(), url, secret)
