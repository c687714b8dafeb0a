"""Who gets in, and how long they may stay once the server is stopping.

A request is refused here before any of its body is read.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from wordspan.pool.service import Service
from wordspan.server.errors import RequestError
from wordspan.settings import Settings

STOPPING = "The server is shutting down."
LAST_WORDS_S = 3.0  # Streams stop taking audio this long before the deadline, to finish what came.


@dataclass
class Places:
    limit: int
    name: str
    taken: int = 0


class Admission:
    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self._drain_s = service, settings.drain_s
        self.requests = Places(settings.max_queue, f"--max-queue of {settings.max_queue} requests")
        self.streams = Places(settings.max_streams, f"--max-streams of {settings.max_streams}")
        self.stall_s, self.is_draining = settings.stall_s, False
        self._left, self._last_call, self._deadline = (asyncio.Event() for _ in range(3))

    @property
    def waiting_for(self) -> str | None:
        """Why nobody is admitted now. `None` when they are."""
        return STOPPING if self.is_draining else self._service.waiting_for

    def require_ready(self) -> None:
        if reason := self.waiting_for:
            raise RequestError(503, f"The server is not ready. {reason}")

    @asynccontextmanager
    async def admit(self, places: Places) -> AsyncIterator[None]:
        self.require_ready()
        if places.taken >= places.limit:
            raise RequestError(429, f"The server is at its {places.name}. Try again.")
        places.taken += 1
        self._service.workers.wake()
        try:
            async with interrupted(self._deadline.wait, _cut_short):
                yield
        finally:
            places.taken -= 1
            self._left.set()

    def until_last_call(self) -> AbstractAsyncContextManager[None]:
        """For the side of a stream that receives."""
        return interrupted(self._last_call.wait, _cut_short)

    async def drain(self) -> None:
        """Admit nobody else, and return once all have left or the deadline has passed."""
        self.is_draining, loop = True, asyncio.get_running_loop()
        loop.call_later(max(self._drain_s - LAST_WORDS_S, self._drain_s / 2), self._last_call.set)
        loop.call_later(self._drain_s, self.evict)
        while (self.requests.taken or self.streams.taken) and not self._deadline.is_set():
            self._left.clear()
            await self._left.wait()

    def evict(self) -> None:
        self._deadline.set()
        self._left.set()


def _cut_short() -> RequestError:
    return RequestError(503, f"{STOPPING} This work did not finish in time; send the rest again.")


@asynccontextmanager
async def interrupted(
    event: Callable[[], Awaitable[object]], error: Callable[[], Exception]
) -> AsyncIterator[None]:
    """When `event` comes, the block is cancelled and raises `error`."""

    async def watch() -> None:
        await event()
        timeout.reschedule(0)

    try:
        async with asyncio.timeout(None) as timeout:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        if timeout.expired():
            raise error() from None
        raise
