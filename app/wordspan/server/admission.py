"""Which requests are admitted, and how long they may run once the server is stopping.

A request is refused here before any of its body is read.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from wordspan.server.errors import RequestError
from wordspan.serving.service import Service
from wordspan.settings import Settings

STOPPING = "The server is shutting down."
FINALIZE_S = 3.0  # Streams stop taking audio this long before the deadline, to finish what came.


@dataclass
class Slots:
    limit: int
    name: str
    taken: int = 0


class Admission:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service, self._drain_s = service, settings.drain_s
        self.requests = Slots(settings.max_queue, f"--max-queue of {settings.max_queue} requests")
        self.streams = Slots(settings.max_streams, f"--max-streams of {settings.max_streams}")
        self.stall_s, self.is_draining = settings.stall_s, False
        self._released, self._input_deadline, self._deadline = (asyncio.Event() for _ in range(3))

    @property
    def why_not_ready(self) -> str | None:
        """Why nobody is admitted now. `None` when they are."""
        return STOPPING if self.is_draining else self.service.why_not_ready

    def require_ready(self) -> None:
        if reason := self.why_not_ready:
            raise RequestError(503, f"The server is not ready. {reason}")

    @asynccontextmanager
    async def admit(self, slots: Slots) -> AsyncIterator[None]:
        self.require_ready()
        if slots.taken >= slots.limit:
            raise RequestError(429, f"The server is at its {slots.name}. Try again.")
        slots.taken += 1
        self.service.workers.wake()
        try:
            async with interrupted(self._deadline.wait, _drain_error):
                yield
        finally:
            slots.taken -= 1
            self._released.set()

    def until_input_deadline(self) -> AbstractAsyncContextManager[None]:
        """For the side of a stream that receives."""
        return interrupted(self._input_deadline.wait, _drain_error)

    async def drain(self) -> None:
        """Admit nobody else, and return once all have left or the deadline has passed."""
        self.is_draining, loop = True, asyncio.get_running_loop()
        input_s = max(self._drain_s - FINALIZE_S, self._drain_s / 2)
        loop.call_later(input_s, self._input_deadline.set)
        loop.call_later(self._drain_s, self.evict)
        while (self.requests.taken or self.streams.taken) and not self._deadline.is_set():
            self._released.clear()
            await self._released.wait()

    def evict(self) -> None:
        self._deadline.set()
        self._released.set()


def _drain_error() -> RequestError:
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
