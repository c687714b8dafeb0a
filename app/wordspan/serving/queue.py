"""The order in which waiting calls are served."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from wordspan.pipeline.executor import Priority

# However busy live streams keep the workers, a file gets a window this often.
MAX_FILE_WAIT_S = 3.0


@dataclass
class Attempts:
    """Calls that are slices of one piece of work share these."""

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
        self._queues: dict[Priority, deque[Call]] = {priority: deque() for priority in Priority}
        self._arrival = asyncio.Event()
        self._clock = clock
        self._live_since: float | None = None

    def put(self, call: Call) -> None:
        self._queues[call.priority].append(call)
        self._arrival.set()

    async def get(self) -> Call:
        while (call := self.pop()) is None:
            self._arrival.clear()
            await self._arrival.wait()
        return call

    def pop(self) -> Call | None:
        for queue in self._queues.values():
            while queue and queue[0].future.done():
                queue.popleft()
        files, first = self._queues[Priority.FILE], next(filter(None, self._queues.values()), None)
        if not files or first is files:
            self._live_since = None
        elif self._live_since is None:
            self._live_since = self._clock()
        elif self._clock() - self._live_since >= MAX_FILE_WAIT_S:
            first, self._live_since = files, None
        return first.popleft() if first else None
