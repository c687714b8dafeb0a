"""The order in which waiting calls are served."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wordspan.pipeline.executor import Priority

# However busy live streams keep the workers, a file gets a window this often.
MAX_FILE_WAIT_S = 3.0
# The audio in one pack. More gains little, and the first call waits for the whole.
PACK_S = {Priority.FINAL: 5.0, Priority.PARTIAL: 8.0, Priority.FILE: 13.0, Priority.IDLE: 13.0}
# For this long after a live call, or one that met a job, jobs leave a worker free for the next.
SPARE_WORKER_S = 2.0


@dataclass(eq=False)
class Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    future: asyncio.Future[Any]
    priority: Priority
    size: float = 1
    """How many ordinary calls' time it may take."""
    audio_s: float = math.inf
    """Finite for one that may be packed with others."""
    max_attempts: int = 1
    failed_attempts: int = 0

    @property
    def packed_s(self) -> float:
        """One that may have killed a worker goes alone, and so takes no other with it again."""
        return math.inf if self.failed_attempts else self.audio_s


class CallQueue:
    """First come, first served within each priority. A call whose future is done is passed over."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._queues: dict[Priority, deque[Call]] = {priority: deque() for priority in Priority}
        self._arrival = asyncio.Event()
        self._clock = clock
        self._live_since: float | None = None
        self._urgent_at = -math.inf
        self._last_idle: asyncio.Future[Any] | None = None

    def __len__(self) -> int:
        return sum(not call.future.done() for queue in self._queues.values() for call in queue)

    @property
    def expects_urgent(self) -> bool:
        return self._clock() - self._urgent_at < SPARE_WORKER_S

    @property
    def has_urgent(self) -> bool:
        queues = (queue for priority, queue in self._queues.items() if priority < Priority.IDLE)
        return any(not call.future.done() for queue in queues for call in queue)

    def put(self, call: Call) -> None:
        meets_job = self._last_idle is not None and not self._last_idle.done()
        if call.priority == Priority.IDLE:
            self._last_idle = call.future
        elif call.priority < Priority.FILE or meets_job:
            self._urgent_at = self._clock()
        self._queues[call.priority].append(call)
        self.notify()

    def notify(self) -> None:
        """That those who wait may now get a call."""
        self._arrival.set()

    async def get(self, may_take: Callable[[], bool]) -> Call:
        while True:
            call = self.pop() if may_take() else None
            if call:
                self.notify()
                return call
            self._arrival.clear()
            await self._arrival.wait()

    def pop_company(self, first: Call) -> list[Call]:
        """The calls that are waiting already, and fit in a pack with `first`."""
        queue = self._queues[first.priority]
        room_s = PACK_S[first.priority] - first.packed_s
        company = []
        for call in list(queue):
            if call.packed_s <= room_s and not call.future.done():
                company.append(call)
                queue.remove(call)
                room_s -= call.packed_s
        return company

    def pop(self) -> Call | None:
        for queue in self._queues.values():
            while queue and queue[0].future.done():
                queue.popleft()
        files = self._queues[Priority.FILE]
        first = next((queue for queue in self._queues.values() if queue), None)
        if not files or first is files:
            self._live_since = None
        elif self._live_since is None:
            self._live_since = self._clock()
        elif self._clock() - self._live_since >= MAX_FILE_WAIT_S:
            first, self._live_since = files, None
        return first.popleft() if first else None
