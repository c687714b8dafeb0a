"""Where a runner's work is done: in this process, as here, or in the server's pool."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Sequence,
)
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing
from enum import IntEnum
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar, cast

from wordspan.audio.windows import Window
from wordspan.backends.base import granted_threads
from wordspan.bundles import speaker_models
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.speaker_models import SpeakerFiles
from wordspan.inference.batch import Output, WindowBatch, run_batch
from wordspan.inference.model import Model
from wordspan.pipeline.cores import CorePlan

Item = TypeVar("Item")
Pending = TypeVar("Pending", Future[Any], asyncio.Future[Any])

# Batches that would keep less of the workers' time than this busy are done sooner in turn.
MIN_FILL = 0.8


class Priority(IntEnum):
    FINAL = 0
    """Live words that somebody is waiting for."""
    PARTIAL = 1
    FILE = 2
    IDLE = 3
    """Jobs, which nobody is waiting for."""


class Executor(Protocol):
    """Runs batches, and knows nothing of what they do."""

    bundles: Sequence[Bundle]
    """The models that a batch may use."""

    def map(
        self, batches: AsyncIterable[WindowBatch[Output]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Output]]:
        """Each window with its output, in order. Closing this cancels the batches that wait."""

    async def in_thread(self, function: Callable[[], Output]) -> Output:
        """Call a function that is too slow for an event loop, and that no client can make long."""

    async def offload(self, function: Callable[[], Output]) -> Output:
        """Call one that a client can make long. It must pickle, and may get copies of its data."""

    async def speaker_files(self) -> SpeakerFiles:
        """Downloaded when they are first asked for."""


class OrderedExecutor(ABC, Generic[Pending]):
    """Keeps a batch out for each worker at most, so another request waits for one batch at most."""

    plan: CorePlan

    async def map(
        self, batches: AsyncIterable[WindowBatch[Output]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Output]]:
        running = deque[tuple[WindowBatch[Output], Pending]]()

        async def oldest() -> list[tuple[Window, Output]]:
            pairs = zip(running[0][0].windows, await self._result(running[0][1]), strict=True)
            running.popleft()
            return list(pairs)

        try:
            async with aclosing(in_groups(batches, self.plan.workers)) as groups:
                async for group in groups:
                    limit = self._side_by_side(group)
                    while group:
                        done = await oldest() if len(running) >= limit else []
                        room = max(limit - len(running), 0)
                        started, group = group[:room], group[room:]
                        running += zip(started, self._submit(started, priority), strict=True)
                        for pair in done:
                            yield pair
            while running:
                for pair in await oldest():
                    yield pair
        finally:
            for _, pending in running:
                cancel_quietly(pending)

    def _side_by_side(self, group: Sequence[WindowBatch[Output]]) -> int:
        plan, lengths_s = self.plan, [batch.audio_s for batch in group]
        is_full = sum(lengths_s) >= MIN_FILL * plan.workers * max(lengths_s)
        return plan.workers if is_full else plan.cores // plan.most_threads

    @abstractmethod
    def _submit(self, batches: Sequence[WindowBatch[Output]], priority: Priority) -> list[Pending]:
        """All at once, so that the first doesn't take the others' cores."""

    @abstractmethod
    async def _result(self, pending: Pending) -> Any: ...


class LocalExecutor(OrderedExecutor[Future[Any]]):
    """Its workers are threads. It never suspends, so `run_sync` can drive a runner that uses it."""

    def __init__(
        self, *models: Model, plan: CorePlan | None = None, speaker_model: Path | None = None
    ) -> None:
        self.models = {model.bundle.name: model for model in models}
        self.bundles: Sequence[Bundle] = [model.bundle for model in models]
        self.plan = plan or CorePlan.of(1, 1, max((model.threads for model in models), default=1))
        self._speaker_model = speaker_model
        self._speaker_files: SpeakerFiles | None = None
        self._workers, self._changed = ThreadPoolExecutor(self.plan.workers), threading.Condition()
        self._taken, self._batches = 0, set[Future[Any]]()

    async def in_thread(self, function: Callable[[], Output]) -> Output:
        return function()

    offload = in_thread

    async def speaker_files(self) -> SpeakerFiles:
        self._speaker_files = self._speaker_files or speaker_models.fetch(self._speaker_model)
        return self._speaker_files

    def close(self) -> None:
        self._workers.shutdown()
        self.models.clear()

    def _submit(
        self, batches: Sequence[WindowBatch[Output]], priority: Priority
    ) -> list[Future[Any]]:
        with self._changed:
            futures = [self._workers.submit(self._run, batch) for batch in batches]
            self._batches = {batch for batch in self._batches if not batch.done()}.union(futures)
        return futures

    async def _result(self, pending: Future[Any]) -> Any:
        return pending.result()

    def _run(self, batch: WindowBatch[Output]) -> Sequence[Output]:
        with self._changed:
            threads = self._changed.wait_for(self._grant)
            self._taken += threads
        granted_threads.set(threads)
        try:
            return run_batch(self.models, batch)
        finally:
            with self._changed:
                self._taken -= threads
                self._changed.notify_all()

    def _grant(self) -> int:
        return self.plan.grant(self._taken, sum(not batch.done() for batch in self._batches))


async def each(items: Iterable[Item]) -> AsyncGenerator[Item]:
    for item in items:
        yield item


async def in_groups(items: AsyncIterable[Item], size: int) -> AsyncGenerator[list[Item]]:
    """The last may be smaller."""
    group: list[Item] = []
    async for item in items:
        group.append(item)
        if len(group) == size:
            yield group
            group = []
    if group:
        yield group


def run_sync(coroutine: Coroutine[Any, Any, Output]) -> Output:
    """With no event loop: the caller's thread may have one running already, as in a notebook."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast(Output, stop.value)
    coroutine.close()
    raise RuntimeError("the coroutine suspended, and needs an event loop")


def iterate_sync(items: AsyncGenerator[Item]) -> Generator[Item]:
    """The same, for each item. Leaving off closes `items`."""
    try:
        while True:
            yield run_sync(anext(items))
    except StopAsyncIteration:
        return
    finally:
        run_sync(items.aclose())


def cancel_quietly(future: Future[Any] | asyncio.Future[Any]) -> None:
    """Nobody wants the result any more, nor the error."""
    if not future.cancel() and future.done() and not future.cancelled():
        future.exception()
