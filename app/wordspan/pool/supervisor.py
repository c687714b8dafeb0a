"""A queue of calls, served by children that are each replaced when they die."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from wordspan.child import Child, ChildDiedError
from wordspan.errors import ModelError, WordspanError

log = logging.getLogger(__name__)
Result = TypeVar("Result")

ATTEMPTS = 3
FIRST_DELAY_S, LONGEST_DELAY_S = 1.0, 60.0


@dataclass
class Worker:
    """One place in the pool, and the process that fills it now."""

    pid: int | None = None
    state: Literal["starting", "ready", "busy", "failed"] = "starting"

    @property
    def is_warm(self) -> bool:
        return self.state in ("ready", "busy")


@dataclass(order=True)
class _Call:
    turn: int
    function: Callable[..., Any] = field(compare=False)
    args: tuple[Any, ...] = field(compare=False)
    future: asyncio.Future[Any] = field(compare=False)
    attempts: int = field(default=0, compare=False)


class Pool:
    """Calls are served in the order they came. One whose child dies keeps its turn."""

    def __init__(self, make_host: Callable[[], object], size: int) -> None:
        self.workers = [Worker() for _ in range(size)]
        self.restarts = 0
        self.failure: str | None = None
        """Why no worker can start, while that is so."""
        self.started = asyncio.Event()
        self._make_host = make_host
        self._calls: asyncio.PriorityQueue[_Call] = asyncio.PriorityQueue()
        self._turns = itertools.count()

    def submit(self, method: Callable[..., Result], *args: Any) -> asyncio.Future[Result]:
        """Queue `method(host, *args)`. Cancelling the future withdraws it, if it hasn't begun."""
        future = asyncio.get_running_loop().create_future()
        self._calls.put_nowait(_Call(next(self._turns), method, args, future))
        return future

    async def run(self) -> None:
        """Keep every place filled, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for worker in self.workers:
                tasks.create_task(self._supervise(worker))

    async def _supervise(self, worker: Worker) -> None:
        delay_s = FIRST_DELAY_S
        while True:
            try:
                await self._live(worker)
                delay_s = FIRST_DELAY_S
            except (WordspanError, OSError) as error:
                self._failed_to_start(worker, str(error))
                await asyncio.sleep(delay_s)
                delay_s = min(2 * delay_s, LONGEST_DELAY_S)
            self.restarts += 1

    async def _live(self, worker: Worker) -> None:
        """One child, from its start to its death."""
        child = await Child.spawn()
        try:
            worker.pid, worker.state = child.pid, "starting"
            await child.adopt(self._make_host)
            self.failure = None
            self.started.set()
            async with asyncio.TaskGroup() as tasks:
                serving = tasks.create_task(self._serve(worker, child))
                log.warning("Replacing a worker: %s", await child.ended())
                worker.state = "starting"
                serving.cancel()
        finally:
            await child.stop()

    async def _serve(self, worker: Worker, child: Child) -> None:
        while True:
            worker.state = "ready"
            call = await self._calls.get()
            if call.future.done():
                continue
            worker.state = "busy"
            try:
                result = await child.call(call.function, *call.args)
            except (ChildDiedError, asyncio.CancelledError):
                self._retry(call)
                return
            except WordspanError as error:
                _fail(call, error)
            else:
                if not call.future.done():
                    call.future.set_result(result)

    def _retry(self, call: _Call) -> None:
        call.attempts += 1
        if call.attempts < ATTEMPTS:
            self._calls.put_nowait(call)
        else:
            _fail(call, ChildDiedError(f"A worker died on this audio {ATTEMPTS} times in a row."))

    def _failed_to_start(self, worker: Worker, reason: str) -> None:
        log.error("A worker could not start: %s", reason)
        worker.pid, worker.state = None, "failed"
        if not any(other.is_warm for other in self.workers):
            self.failure = reason
            while not self._calls.empty():
                _fail(self._calls.get_nowait(), ModelError(reason))


def _fail(call: _Call, error: WordspanError) -> None:
    if not call.future.done():
        call.future.set_exception(error)
