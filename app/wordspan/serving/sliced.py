"""A generator that can be left in the middle of a step, at any checkpoint, and taken up later."""

import threading
import time
from collections.abc import Generator
from contextlib import closing
from queue import SimpleQueue
from typing import Generic, TypeVar

from wordspan.pacing import AbandonedError, pacer

Item = TypeVar("Item")


class Sliced(Generic[Item]):
    """It has a thread for its stack alone: that runs only while its caller waits for it."""

    def __init__(self, items: Generator[Item]) -> None:
        self._deadline_s: float | None = 0.0
        self._resumed = threading.Semaphore(0)
        self._stops = SimpleQueue[Item | Exception | None]()
        threading.Thread(target=self._run, args=[items], daemon=True).start()

    def next_before(self, deadline_s: float) -> Item | None:
        """`None` if the time is up first."""
        self._deadline_s = deadline_s
        self._resumed.release()
        if isinstance(stop := self._stops.get(), Exception):
            raise stop
        return stop

    def close(self) -> None:
        self._deadline_s = None
        self._resumed.release()

    def _run(self, items: Generator[Item]) -> None:
        pacer.set(self._checkpoint)
        try:
            with closing(items):
                self._wait()
                for item in items:
                    self._stops.put(item)
                    self._wait()
        except Exception as error:
            self._stops.put(error)

    def _checkpoint(self) -> None:
        if self._deadline_s is None:
            raise AbandonedError
        if time.monotonic() > self._deadline_s:
            self._stops.put(None)
            self._wait()

    def _wait(self) -> None:
        self._resumed.acquire()
        if self._deadline_s is None:
            raise AbandonedError
