"""Children for work that a client can make long. Each does one call, and is killed with it."""

import asyncio
import logging
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from wordspan.errors import WordspanError
from wordspan.processes.child import Child
from wordspan.processes.isolation import ChildDiedError

log = logging.getLogger(__name__)

Output = TypeVar("Output")

PATIENCE_S = 0.05  # A call that waits longer gets a new child, so none queues behind a long one.
SPARE_S = 30.0  # All children but one stop, when none has had to be added for this long.
RETRY_S, ATTEMPTS = 1.0, 3
NICENESS = 5  # The workers come first.


class Offloader:
    def __init__(self, warm_up: Callable[[], object]) -> None:
        """Each child calls `warm_up` before it takes work."""
        self._warm_up = warm_up
        self._idle = asyncio.LifoQueue[Child]()
        self._children = set[Child]()
        self._is_needed = asyncio.Event()

    async def call(self, function: Callable[[], Output]) -> Output:
        """Cancelling this kills its child. One that dies by itself is replaced."""
        # Hours of words take too long to pickle on the event loop.
        request = await asyncio.to_thread(pickle.dumps, function)
        for _ in range(ATTEMPTS):
            with suppress(ChildDiedError):
                reply = await self._send(request)
                return cast(Output, await asyncio.to_thread(pickle.loads, reply))
        raise ChildDiedError(f"A process died on this request {ATTEMPTS} times in a row.")

    async def run(self) -> None:
        """Adds children while calls wait for them, until cancelled."""
        try:
            while True:
                await self._until_needed()
                await self._add_child()
        finally:
            await asyncio.gather(*map(self._stop, list(self._children)))

    async def _send(self, request: bytes) -> bytes:
        child = await self._take()
        try:
            reply = await child.call(_call_pickled, request)
        except (ChildDiedError, asyncio.CancelledError):
            await self._stop(child)
            raise
        except WordspanError:
            self._idle.put_nowait(child)
            raise
        self._idle.put_nowait(child)
        return reply

    async def _take(self) -> Child:
        while True:
            try:
                async with asyncio.timeout(PATIENCE_S):
                    child = await self._idle.get()
            except TimeoutError:
                self._is_needed.set()
                continue
            if not child.has_ended:
                return child
            await self._stop(child)

    async def _add_child(self) -> None:
        child = None
        try:
            child = await Child.spawn()
            self._children.add(child)
            await child.call(_start, self._warm_up)
            self._idle.put_nowait(child)
        except (WordspanError, OSError) as error:
            log.error("A process could not start: %s", error)
            if child:
                await self._stop(child)
            await asyncio.sleep(RETRY_S)
        self._is_needed.clear()

    async def _until_needed(self) -> None:
        while not self._is_needed.is_set():
            try:
                await asyncio.wait_for(self._is_needed.wait(), SPARE_S)
            except TimeoutError:
                while self._idle.qsize() > 1:
                    await self._stop(self._idle.get_nowait())

    async def _stop(self, child: Child) -> None:
        self._children.discard(child)
        await child.stop()


def _start(warm_up: Callable[[], object]) -> None:
    warm_up()
    os.nice(NICENESS)


def _call_pickled(request: bytes) -> bytes:
    return pickle.dumps(pickle.loads(request)())
