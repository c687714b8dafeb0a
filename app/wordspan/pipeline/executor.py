"""Where a runner's work is done: in this process, as here, or in the server's pool."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Sequence
from enum import IntEnum
from typing import Any, Protocol, cast

from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.inference.job import Job, Output, run_job
from wordspan.inference.model import Model


class Priority(IntEnum):
    FINAL = 0
    """Live words that somebody is waiting for."""
    PARTIAL = 1
    FILE = 2


class Executor(Protocol):
    """Runs jobs, and knows nothing of what they do."""

    bundles: Sequence[Bundle]
    """The models that a job may use."""

    def map(
        self, jobs: AsyncIterable[Job[Output]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Output]]:
        """Each window with its output, in order. Closing this cancels the jobs that wait."""

    async def offload(self, function: Callable[[], Output]) -> Output:
        """Call a function that is too slow for an event loop."""


class LocalExecutor:
    """It never suspends, so `run_sync` can drive a runner that uses it."""

    def __init__(self, *models: Model) -> None:
        self._models = {model.bundle.name: model for model in models}
        self.bundles: Sequence[Bundle] = [model.bundle for model in models]

    async def map(
        self, jobs: AsyncIterable[Job[Output]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Output]]:
        async for job in jobs:
            for pair in zip(job.windows, run_job(self._models, job), strict=True):
                yield pair

    async def offload(self, function: Callable[[], Output]) -> Output:
        return function()


def run_sync(coroutine: Coroutine[Any, Any, Output]) -> Output:
    """With no event loop: the caller's thread may have one running already, as in a notebook."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast(Output, stop.value)
    coroutine.close()
    raise RuntimeError("the coroutine suspended, and needs an event loop")


def cancel_quietly(future: asyncio.Future[Any]) -> None:
    """Nobody wants the result any more, nor the error."""
    if not future.cancel() and not future.cancelled():
        future.exception()
