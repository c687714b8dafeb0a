"""A queue of calls, served by children that are each replaced when they die or hang."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from wordspan.backends.base import PredictionError
from wordspan.errors import ModelError, WordspanError
from wordspan.inference.isolation import ChildDiedError
from wordspan.pipeline.executor import Priority
from wordspan.serving.child import Child
from wordspan.serving.queue import Attempts, Call, CallQueue
from wordspan.settings import CHECK_S

log = logging.getLogger(__name__)
T = TypeVar("T")

ATTEMPTS = 3
DIED = f"A worker died or hung on this audio {ATTEMPTS} times in a row."
FIRST_DELAY_S, LONGEST_DELAY_S = 0.5, 60.0
SLOW_FACTOR = 4  # No call counts as hung before it has taken this many times the slowest so far.


@dataclass
class Worker:
    """One slot in the pool, and the process that fills it now."""

    pid: int | None = None
    state: Literal["starting", "ready", "busy", "failed", "unloaded"] = "starting"

    @property
    def is_warm(self) -> bool:
        return self.state in ("ready", "busy")

    def ended(self, reason: str) -> None:
        self.pid = None
        if self.state != "unloaded":
            log.warning("Replacing a worker: %s", reason)
            self.state = "starting"


class Backoff:
    """The first try comes at once, and each after that waits twice as long."""

    _delay_s = 0.0

    def reset(self) -> None:
        self._delay_s = 0.0

    async def wait(self) -> None:
        delay_s = self._delay_s
        self._delay_s = min(max(2 * delay_s, FIRST_DELAY_S), LONGEST_DELAY_S)
        await asyncio.sleep(delay_s)


class Pool:
    def __init__(
        self,
        load: Callable[[], object],
        size: int,
        hang_s: float,
        idle_s: float | None = None,
        load_s: float = CHECK_S,
        recover: Callable[[PredictionError], Awaitable[None]] | None = None,
    ) -> None:
        """`load` makes a child's state. After `idle_s` without work, children stop until needed.

        A child whose runtime raises is replaced too, once `recover` has seen the error.
        """
        self.workers = [Worker() for _ in range(size)]
        self.restarts = 0
        self.failure: str | None = None
        """Why no worker can start, while that is so."""
        self.started = asyncio.Event()
        self._load, self._hang_s, self._idle_s = load, hang_s, idle_s
        self._load_s, self._recover = load_s, recover
        self._calls = CallQueue()
        self._needed = asyncio.Event()
        self._needed_at = time.monotonic()
        self._failed_starts = 0

    def submit(
        self,
        function: Callable[..., T],
        *args: Any,
        priority: Priority = Priority.FILE,
        size: float = 1,
        attempts: Attempts | None = None,
    ) -> asyncio.Future[T]:
        """Queue `function(state, *args)`. Cancelling the future drops it, unless begun."""
        future = asyncio.get_running_loop().create_future()
        self._calls.put(Call(function, args, future, priority, size, attempts or Attempts()))
        self.wake()
        return future

    def wake(self) -> None:
        """Say that work is coming, so that idle children are loaded, or stay so."""
        self._needed_at = time.monotonic()
        self._needed.set()

    async def run(self) -> None:
        """Keep every slot filled, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for worker in self.workers:
                tasks.create_task(self._supervise(worker))

    async def _supervise(self, worker: Worker) -> None:
        backoff = Backoff()
        while True:
            try:
                fault = await self._run_child(worker, backoff)
            except (WordspanError, OSError) as error:
                self._failed_to_start(worker, str(error))
                fault = error if isinstance(error, PredictionError) else None
            if fault and self._recover:
                await self._recover(fault)
            if worker.state == "unloaded":
                await self._needed.wait()
            else:
                self.restarts += 1
                await backoff.wait()

    async def _run_child(self, worker: Worker, backoff: Backoff) -> PredictionError | None:
        """One child, from its start to its end. Returns what its runtime raised, if anything."""
        child = await Child.spawn()
        try:
            worker.pid, worker.state = child.pid, "starting"
            with _killed_after(self._load_s, child):
                await child.call(self._load, keep=True)
            self.failure, self._failed_starts, self._needed_at = None, 0, time.monotonic()
            self.started.set()
            async with asyncio.TaskGroup() as tasks:
                serving = tasks.create_task(self._serve(worker, child, backoff))
                reason = await child.ended()
                serving.cancel()
            fault = None if serving.cancelled() else serving.result()
            worker.ended(str(fault or reason))
            return fault
        finally:
            await child.stop()

    async def _serve(
        self, worker: Worker, child: Child, backoff: Backoff
    ) -> PredictionError | None:
        worker.state = "ready"
        while call := await self._next_call():
            worker.state = "busy"
            try:
                await self._run(call, child)
            except (ChildDiedError, asyncio.CancelledError):
                self._retry(call, ChildDiedError(DIED))
                return None
            except PredictionError as error:
                self._retry(call, error)
                child.kill()
                return error
            backoff.reset()
            worker.state, self._needed_at = "ready", time.monotonic()
        log.info("Unloading an idle worker.")
        worker.state = "unloaded"
        self._needed.clear()
        child.kill()
        return None

    async def _next_call(self) -> Call | None:
        """`None` once the whole pool has been idle for long enough."""
        if self._idle_s is None:
            return await self._calls.get()
        while (left_s := self._needed_at + self._idle_s - time.monotonic()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(left_s):
                    return await self._calls.get()
        return self._calls.pop()

    async def _run(self, call: Call, child: Child) -> None:
        """A retry is given longer, in case the machine is only slow."""
        started = time.monotonic()
        try:
            with _killed_after(self._hang_s * call.size * 2**call.attempts.failed, child):
                result = await child.call(call.function, *call.args)
        except (ChildDiedError, PredictionError):
            raise
        except WordspanError as error:
            _fail(call, error)
        else:
            each_s = (time.monotonic() - started) / call.size
            self._hang_s = max(self._hang_s, SLOW_FACTOR * each_s)
            if not call.future.done():
                call.future.set_result(result)

    def _retry(self, call: Call, error: WordspanError) -> None:
        """At the back of its queue, so that a fatal call holds nobody else up."""
        call.attempts.failed += 1
        if call.attempts.failed < ATTEMPTS:
            self._calls.put(call)
            self.wake()
        else:
            _fail(call, error)

    def _failed_to_start(self, worker: Worker, reason: str) -> None:
        """A child may be killed as it loads, so calls wait until several starts have failed."""
        log.error("A worker could not start: %s", reason)
        worker.pid, worker.state = None, "failed"
        self._failed_starts += 1
        is_persistent = self._failed_starts >= ATTEMPTS * len(self.workers)
        if is_persistent and not any(other.is_warm for other in self.workers):
            self.failure = reason
            while call := self._calls.pop():
                _fail(call, ModelError(reason))


@contextmanager
def _killed_after(seconds: float, child: Child) -> Iterator[None]:
    def kill() -> None:
        log.warning("Process %d has not answered in %.0f s, and is killed.", child.pid, seconds)
        child.kill()

    timer = asyncio.get_running_loop().call_later(seconds, kill)
    try:
        yield
    finally:
        timer.cancel()


def _fail(call: Call, error: WordspanError) -> None:
    if not call.future.done():
        call.future.set_exception(error)
