"""The order in which waiting calls are served."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

# However busy live streams keep the workers, a file gets a window this often.
FILE_TURN_S = 3.0


class Priority(IntEnum):
    FINAL = 0
    """Live words that somebody is waiting for."""
    PARTIAL = 1
    FILE = 2


@dataclass
class Attempts:
    """Calls that are turns of one piece of work share these."""

    failed: int = 0


@dataclass
class Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    future: asyncio.Future[Any]
    priority: Priority
    size: float = 1
    """How many ordinary calls' time it may take."""
    attempts: Attempts = field(default_factory=Attempts)


class CallQueue:
    """First come, first served within each priority. A call whose future is done is passed over."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._lines: dict[Priority, deque[Call]] = {priority: deque() for priority in Priority}
        self._arrival = asyncio.Event()
        self._clock = clock
        self._live_since: float | None = None

    def put(self, call: Call) -> None:
        self._lines[call.priority].append(call)
        self._arrival.set()

    async def get(self) -> Call:
        while (call := self.pop()) is None:
            self._arrival.clear()
            await self._arrival.wait()
        return call

    def pop(self) -> Call | None:
        for line in self._lines.values():
            while line and line[0].future.done():
                line.popleft()
        files, first = self._lines[Priority.FILE], next(filter(None, self._lines.values()), None)
        if not files or first is files:
            self._live_since = None
        elif self._live_since is None:
            self._live_since = self._clock()
        elif self._clock() - self._live_since >= FILE_TURN_S:
            first, self._live_since = files, None
        return first.popleft() if first else None


def withdraw(future: asyncio.Future[Any]) -> None:
    """Nobody wants the call's result any more, nor its error."""
    if not future.cancel() and not future.cancelled():
        future.exception()
