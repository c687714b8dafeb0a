"""A queue of calls, served by children that are each replaced when they die or hang."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from wordspan.backends.base import PredictionError
from wordspan.errors import ModelError, WordspanError
from wordspan.inference.packing import run_together
from wordspan.options import CHECK_S
from wordspan.pipeline.cores import CorePlan
from wordspan.pipeline.executor import Priority
from wordspan.processes.child import Child
from wordspan.processes.isolation import ChildDiedError
from wordspan.serving.queue import Call, CallQueue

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
        load: Callable[[int], object],
        plan: CorePlan,
        hang_s: float,
        idle_s: float | None = None,
        load_s: float = CHECK_S,
        recover: Callable[[PredictionError], Awaitable[None]] | None = None,
    ) -> None:
        """`load` makes a child's state, for the threads that it will most often have.

        After `idle_s` without work, children stop until they are needed. A child whose runtime
        raises is replaced too, once `recover` has seen the error.
        """
        self.plan, self.workers = plan, [Worker() for _ in range(plan.workers)]
        self._granted: dict[int, int] = {}  # The threads of each busy worker, by its process.
        self._idle_calls = 0  # Those of the lowest priority that are running.
        self.restarts = 0
        self.failure: str | None = None
        """Why no worker can start, while that is so."""
        self.started = asyncio.Event()
        self.hang_s = hang_s
        """How long a call may take. It grows where calls turn out to be slow."""
        self._load, self._idle_s = load, idle_s
        self._load_s, self._recover = load_s, recover
        self._calls = CallQueue()
        self._needed = asyncio.Event()
        self._needed_at = time.monotonic()
        self._failed_starts, self._first_try = 0, asyncio.Event()

    def submit(
        self,
        function: Callable[..., T],
        *args: Any,
        priority: Priority = Priority.FILE,
        size: float = 1,
        audio_s: float = math.inf,
        max_attempts: int = ATTEMPTS,
    ) -> asyncio.Future[T]:
        """Queue `function(state, *args)`. Cancelling the future drops it, unless begun."""
        future = asyncio.get_running_loop().create_future()
        self._calls.put(Call(function, args, future, priority, size, audio_s, max_attempts))
        self.wake()
        return future

    def wake(self) -> None:
        """Say that work is coming, so that idle children are loaded, or stay so."""
        self._needed_at = time.monotonic()
        self._needed.set()

    async def run(self) -> None:
        """Keep every slot filled, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._supervise(self.workers[0]))
            # The first is ready sooner with the cores to itself.
            await self._first_try.wait()
            for worker in self.workers[1:]:
                tasks.create_task(self._supervise(worker))

    @asynccontextmanager
    async def running_copy(self) -> AsyncIterator["Pool"]:
        """A pool like this one, with children of its own, which end with the block."""
        copy = Pool(self._load, self.plan, self.hang_s, self._idle_s, self._load_s, self._recover)
        running = asyncio.create_task(copy.run())
        try:
            yield copy
        finally:
            running.cancel()
            await asyncio.wait([running])

    async def _supervise(self, worker: Worker) -> None:
        backoff = Backoff()
        while True:
            try:
                fault = await self._run_child(worker, backoff)
            except (WordspanError, OSError) as error:
                self._failed_to_start(worker, str(error))
                fault = error if isinstance(error, PredictionError) else None
            self._first_try.set()
            self._calls.notify()  # It may have been this worker's turn.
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
            plan = self.plan  # The first worker gets the calls that come alone.
            threads = plan.most_threads if worker is self.workers[0] else plan.least_threads
            with _killed_after(self._load_s, child):
                await child.call(self._load, threads, keep=True)
            self._first_try.set()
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
        while first := await self._next_call(worker):
            is_idle_call = first.priority == Priority.IDLE
            expected = is_idle_call and self._calls.expects_urgent
            threads, worker.state = self._grant(len(self._calls) + 1 + expected), "busy"
            self._idle_calls += is_idle_call
            # Company is for when no other worker could start on it.
            self._granted[child.pid] = threads
            calls = [first, *([] if self._next_worker() else self._calls.pop_company(first))]
            try:
                await self._run(calls, child, threads)
            except (ChildDiedError, asyncio.CancelledError):
                self._retry(calls, ChildDiedError(DIED))
                return None
            except PredictionError as error:
                self._retry(calls, error)
                child.kill()
                return error
            finally:
                del self._granted[child.pid]
                self._idle_calls -= is_idle_call
                self._calls.notify()
            backoff.reset()
            worker.state, self._needed_at = "ready", time.monotonic()
        log.info("Unloading an idle worker.")
        worker.state = "unloaded"
        self._needed.clear()
        child.kill()
        return None

    def _grant(self, waiting: int) -> int:
        """No more calls can run at once than there are warm workers."""
        batches = min(len(self._granted) + waiting, sum(worker.is_warm for worker in self.workers))
        return self.plan.grant(sum(self._granted.values()), max(batches, 1))

    def _next_worker(self) -> Worker | None:
        """The first that is ready, if a core is free."""
        ready = (worker for worker in self.workers if worker.state == "ready")
        return next(ready, None) if self._grant(1) else None

    @property
    def _is_spare(self) -> bool:
        """Whether the next worker is the last that jobs have left, and is kept for others."""
        is_last = self._idle_calls >= max(len(self.workers) - 1, 1)
        return is_last and self._calls.expects_urgent and not self._calls.has_urgent

    async def _next_call(self, worker: Worker) -> Call | None:
        """`None` once the whole pool has been idle for long enough."""
        get = partial(self._calls.get, lambda: self._next_worker() is worker and not self._is_spare)
        if self._idle_s is None:
            return await get()
        while True:
            left_s = self._needed_at + self._idle_s - time.monotonic()
            if left_s <= 0 and not self._granted and not len(self._calls):
                return None
            with suppress(TimeoutError):
                async with asyncio.timeout(left_s if left_s > 0 else self._idle_s):
                    return await get()

    async def _run(self, calls: Sequence[Call], child: Child, threads: int) -> None:
        """A retry is given longer, in case the machine is only slow."""
        started, first = time.monotonic(), calls[0]  # A pack holds less audio than one window may.
        size = first.size * self.plan.most_threads / threads
        with _killed_after(self.hang_s * size * 2**first.failed_attempts, child):
            try:
                results = await self._call(calls, child, threads)
            except (ChildDiedError, PredictionError):
                raise
            except WordspanError as error:
                results = [error] * len(calls)
        self.hang_s = max(self.hang_s, SLOW_FACTOR * (time.monotonic() - started) / size)
        for call, result in zip(calls, results, strict=True):
            if isinstance(result, WordspanError):
                _fail(call, result)
            elif not call.future.done():
                call.future.set_result(result)

    async def _call(self, calls: Sequence[Call], child: Child, threads: int) -> Sequence[object]:
        if len(calls) == self.plan.cores == 1:  # Only a plain call can hand over an open file.
            return [await child.call(calls[0].function, *calls[0].args)]
        return await child.call(run_together, threads, [(c.function, c.args) for c in calls])

    def _retry(self, calls: Sequence[Call], error: WordspanError) -> None:
        """At the back of its queue, so that a fatal call holds nobody else up."""
        for call in calls:
            call.failed_attempts += 1
            if call.failed_attempts < call.max_attempts:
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
