"""The folder and the queue, kept in step. The folder is the truth.

Every call blocks, and so belongs in a thread.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from wordspan.errors import OptionError, WordspanError
from wordspan.jobs.engine import MAX_RESTARTS, Engine, Entry, postgres_url, sqlite_url
from wordspan.jobs.errors import StoreError, UnknownJobError
from wordspan.jobs.executors import Executors
from wordspan.jobs.folder import JobFolder
from wordspan.jobs.records import Failure, Job, Status
from wordspan.jobs.store import Store, Submission
from wordspan.settings import Settings

DAY_S = 86_400
GIVEN_UP = WordspanError(
    f"The job was given up: the server stopped {MAX_RESTARTS} times while it ran, or had no disk "
    "space for its answer for a week."
)


class Ledger:
    def __init__(self, store: Store, settings: Settings, given_up: Failure) -> None:
        database = settings.jobs_database
        url = database and postgres_url(database.get_secret_value())
        self.engine = Engine(url or sqlite_url(store.root / "jobs.sqlite"))
        self.executors = Executors(store.root / "executors", settings.executor_id)
        self._store, self._settings, self._given_up = store, settings, given_up
        self._seen_failures = set[str]()
        self._enqueue_missing()

    def add(self, submission: Submission) -> Job:
        was_known = self._store.with_key(submission.record.key)
        folder = self._store.add(submission, self.executors.scratch)
        job = folder.describe()
        try:
            self.engine.enqueue(job)
        except StoreError:
            if not was_known:
                self._store.remove(folder, self.executors.scratch)
            raise
        return self.get(folder.id) if was_known else job

    def get(self, job_id: str) -> Job:
        folder = self._store.folder(job_id)
        if folder.outcome() or not folder.exists:
            return folder.describe()
        entry = self.engine.entry(job_id)
        return self._describe(entry) if entry else folder.describe()

    def page(self, status: Status | None, after: str | None, limit: int) -> list[Job]:
        start = after and self.engine.entry(after)
        if after and not start:
            raise OptionError("after must be the id of a job that is stored.", "after")
        # A job's folder has its outcome a moment before the queue does.
        entries = self.engine.newest([status, "running"] if status else [], start or None)
        jobs = (job for job in self._described(entries) if status in (None, job.status))
        return list(islice(jobs, limit))

    def remove(self, job_id: str) -> None:
        """The files go first, since a database can't delete on a full disk. It has only the id."""
        folder = self._store.folder(job_id)
        try:
            self._store.remove(folder, self.executors.scratch)
        finally:
            with suppress(StoreError):
                self.engine.remove(job_id)

    def announce(self, folder: JobFolder) -> None:
        if folder.record().webhook_url:
            self.engine.enqueue_webhook(folder.describe())

    def counts(self) -> Counter[Status]:
        counts = Counter[Status](usage.outcome or "queued" for usage in self._store.usages())
        running = min(len(self.engine.with_status("running")), counts["queued"])
        counts.update({"queued": -running, "running": running})
        return counts

    def oldest_age_s(self) -> float:
        """Of the jobs that have not ended."""
        oldest = self.engine.with_status("queued", "running", limit=1)
        return max(time.time() - oldest[0].created_at, 0) if oldest else 0

    def tidy(self) -> None:
        for executor_id in self.executors.dead(self.engine.busy_executors()):
            self.engine.recover(executor_id)
        failed = {entry.id for entry in self.engine.with_status("failed")}
        for job_id in failed - self._seen_failures:
            self._give_up_on(self._store.folder(job_id))
        self._seen_failures = failed
        if days := self._settings.keep_jobs_days:
            for entry in self.engine.ended_before(time.time() - days * DAY_S):
                with suppress(UnknownJobError):
                    self.remove(entry.id)

    def _described(self, entries: Iterator[Entry]) -> Iterator[Job]:
        for entry in entries:
            with suppress(UnknownJobError):
                yield self._describe(entry)

    def _describe(self, entry: Entry) -> Job:
        folder = self._store.folder(entry.id)
        if entry.status == "failed":
            self._give_up_on(folder)
        return folder.describe("queued" if entry.status == "queued" else "running")

    def _give_up_on(self, folder: JobFolder) -> None:
        """The engine has. Unless the job itself failed, its folder doesn't say so yet."""
        if folder.exists and not folder.outcome():
            folder.save_error(self._given_up)
            folder.remove_work()
            self.announce(folder)

    def _enqueue_missing(self) -> None:
        """After a crash between the two writes, or with a new database. Ended ones pass at once."""
        known = {entry.id for entry in self.engine.with_status()}
        missing = [folder for folder in self._store.folders() if folder.id not in known]
        for job in sorted(map(JobFolder.describe, missing), key=lambda job: job.created_at):
            self.engine.enqueue(job)
