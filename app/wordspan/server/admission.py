"""Which requests are admitted, and how long they may run once the server is stopping.

A request is refused here before any of its body is read.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from wordspan.server.errors import RequestError
from wordspan.serving.service import Service
from wordspan.settings import Settings

STOPPING = "The server is shutting down."
FINALIZE_S = 3.0  # Streams stop taking audio this long before the deadline, to finish what came.
MAX_JOB_UPLOADS = 256
IDLE_S = 1.5  # A live sender's chunks come more often than this.
# A balancer learns of a stop only at its next check, and can't send a large upload twice.
BALANCED_HEADER, LAME_DUCK_S = "x-load-balanced", 3.0


@dataclass(eq=False)
class Place:
    """One admitted request or stream."""

    idle_since_s: float = math.inf
    """While a stream waits for its client's next message, or a download for its reader."""
    evicted: asyncio.Event = field(default_factory=asyncio.Event)

    @contextmanager
    def idle(self) -> Iterator[None]:
        self.idle_since_s = time.monotonic()
        try:
            yield
        finally:
            self.idle_since_s = math.inf


@dataclass
class Slots:
    limit: int
    name: str
    places: set[Place] = field(default_factory=set)

    @property
    def taken(self) -> int:
        return len(self.places)

    def make_room(self) -> None:
        """A place that is given up is free at once, though its stream still gets its finals."""
        held = [place for place in self.places if not place.evicted.is_set()]
        if len(held) < self.limit:
            return
        idlest = min(held, key=lambda place: place.idle_since_s)
        if time.monotonic() - idlest.idle_since_s < IDLE_S:
            raise RequestError(429, f"The server is at its {self.name}. Try again.")
        idlest.evicted.set()


class Admission:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service, self._drain_s = service, settings.drain_s
        self.requests = Slots(settings.max_queue, f"--max-queue of {settings.max_queue} requests")
        self.streams = Slots(settings.max_streams, f"--max-streams of {settings.max_streams}")
        self.downloads = Slots(settings.max_queue, f"--max-queue of {settings.max_queue} downloads")
        self.job_uploads = Slots(MAX_JOB_UPLOADS, f"limit of {MAX_JOB_UPLOADS} uploads of jobs")
        self.stall_s, self.is_draining = settings.stall_s, False
        self._released, self._input_deadline, self._deadline = (asyncio.Event() for _ in range(3))
        self._is_balanced, self._lame_duck_until_s = False, 0.0

    @property
    def why_not_ready(self) -> str | None:
        """Why nobody is admitted now. `None` when they are."""
        return STOPPING if self.is_draining else self.service.why_not_ready

    def require_ready(self) -> None:
        if reason := self.why_not_ready:
            raise RequestError(503, f"The server is not ready. {reason}")

    @asynccontextmanager
    async def admit(
        self, slots: Slots, connection: HTTPConnection | None = None
    ) -> AsyncIterator[Place]:
        is_balanced = connection is not None and BALANCED_HEADER in connection.headers
        self._is_balanced |= is_balanced
        if not (is_balanced and time.monotonic() < self._lame_duck_until_s):
            self.require_ready()
        slots.make_room()
        slots.places.add(place := Place())
        self.service.workers.wake()
        try:
            async with interrupted(self._deadline.wait, _drain_error):
                yield place
        finally:
            slots.places.remove(place)
            self._released.set()

    @asynccontextmanager
    async def receiving(self, place: Place) -> AsyncIterator[None]:
        """For the side of a stream that receives. What came before it is stopped is still done."""
        async with (
            interrupted(self._input_deadline.wait, _drain_error),
            interrupted(place.evicted.wait, evicted_error),
        ):
            yield

    async def drain(self) -> None:
        """Admit nobody else, and return once all have left or the deadline has passed."""
        self.is_draining, loop = True, asyncio.get_running_loop()
        input_s = max(self._drain_s - FINALIZE_S, self._drain_s / 2)
        loop.call_later(input_s, self._input_deadline.set)
        loop.call_later(self._drain_s, self.evict)
        if self._is_balanced and not self.service.why_not_ready:
            self._lame_duck_until_s = time.monotonic() + min(LAME_DUCK_S, input_s)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._deadline.wait(), min(LAME_DUCK_S, input_s))
        kinds = self.requests, self.streams, self.downloads, self.job_uploads
        while any(slots.taken for slots in kinds) and not self._deadline.is_set():
            self._released.clear()
            await self._released.wait()

    def evict(self) -> None:
        self._deadline.set()
        self._released.set()


def evicted_error() -> RequestError:
    message = "This stream was idle longest, and another needed its place. Connect again."
    return RequestError(429, message, code="idle_stream")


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
