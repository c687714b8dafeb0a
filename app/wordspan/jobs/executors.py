"""Which servers are using the data folder. Each holds a lock on its id for as long as it lives."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from wordspan.files import PRIVATE_FILE, PRIVATE_FOLDER


class Executors:
    def __init__(self, folder: Path, wanted_id: str) -> None:
        """Where a living server has `wanted_id`, a number is added to it."""
        self._folder = folder
        for own_id in chain([wanted_id], (f"{wanted_id}-{number}" for number in count(2))):
            if lock := self._try_lock(own_id):
                self.own_id, self._lock = own_id, lock
                break
        self.scratch = folder / self.own_id
        """For jobs that are half stored or half deleted."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(PRIVATE_FOLDER, exist_ok=True)

    def dead(self, busy_ids: Iterable[str]) -> Iterator[str]:
        """No server can take an id until the caller has asked for the next."""
        known_ids = {path.name for path in self._folder.iterdir() if path.is_dir()}
        for other_id in known_ids.union(busy_ids) - {self.own_id}:
            if lock := self._try_lock(other_id):
                try:
                    yield other_id
                    shutil.rmtree(self._folder / other_id, ignore_errors=True)
                finally:
                    lock.release()

    def _try_lock(self, executor_id: str) -> FileLock | None:
        path = self._folder / f"{executor_id}.lock"
        lock = FileLock(path, mode=PRIVATE_FILE, thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return lock
        return None
