"""Slow work in the server's own process, such as the search of a long alignment.

Python runs one thread at a time, and the event loop is one of them. So such work takes turns at its
checkpoints, rests while the workers need the cores, and stops when its client has left.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from wordspan.pacing import AbandonedError, pacer

Output = TypeVar("Output")

TURN_S, REST_S = 0.01, 0.04
MAX_THREADS = 4096  # In effect one for each caller, so that quick work never queues behind slow.


class Threads:
    def __init__(self, should_rest: Callable[[], bool]) -> None:
        self._should_rest = should_rest
        self._pool = ThreadPoolExecutor(MAX_THREADS)
        self._turns = ThreadPoolExecutor(1)  # Its queue is the order of the turns.

    async def run(self, function: Callable[[], Output]) -> Output:
        pace, context = _Pace(self._turns, self._should_rest), copy_context()
        context.run(pacer.set, pace)

        def work() -> Output:
            try:
                return context.run(function)
            finally:
                pace.end_turn()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            pace.is_abandoned = True


class _Pace:
    """One call's checkpoints. Its first turn is free, and most calls need no other."""

    def __init__(self, turns: ThreadPoolExecutor, should_rest: Callable[[], bool]) -> None:
        self._turns, self._should_rest, self.is_abandoned = turns, should_rest, False
        self._until_s, self._ended = time.monotonic() + TURN_S, threading.Event()

    def __call__(self) -> None:
        if time.monotonic() > self._until_s and not self.is_abandoned:
            self.end_turn()
            begun, self._ended = threading.Event(), threading.Event()
            self._turns.submit(self._hold, begun, self._ended)
            begun.wait()
            self._until_s = time.monotonic() + TURN_S
        if self.is_abandoned:
            raise AbandonedError

    def end_turn(self) -> None:
        self._ended.set()

    def _hold(self, begun: threading.Event, ended: threading.Event) -> None:
        if self._should_rest() and not self.is_abandoned:
            time.sleep(REST_S)
        begun.set()
        ended.wait()
