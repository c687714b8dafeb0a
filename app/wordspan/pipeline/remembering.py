"""An executor that recognises no window twice."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing
from functools import partial
from typing import Any, Protocol

from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.inference.batch import WindowBatch
from wordspan.inference.recognition import Recognition
from wordspan.pipeline.executor import Executor, Priority


class Memory(Protocol):
    def load(self, task: Recognition, window: Window) -> Hypothesis | None: ...

    def save(self, task: Recognition, window: Window, hypothesis: Hypothesis) -> None: ...


class FirstWindows:
    """Keeps them until they are asked for again, and keeps no more after that."""

    def __init__(self) -> None:
        self._kept: dict[object, Hypothesis] = {}
        self._is_read = False

    def load(self, task: Recognition, window: Window) -> Hypothesis | None:
        found = self._kept.pop((task, window.channel, window.start), None)
        self._is_read |= found is not None
        return found

    def save(self, task: Recognition, window: Window, hypothesis: Hypothesis) -> None:
        if not self._is_read:
            self._kept[task, window.channel, window.start] = hypothesis


class RememberingExecutor:
    def __init__(self, inner: Executor, memory: Memory, priority: Priority | None = None) -> None:
        """With a `priority`, all its work has that one."""
        self._inner, self._memory, self._priority = inner, memory, priority
        self.bundles, self.speaker_files = inner.bundles, inner.speaker_files
        self.in_thread, self.offload = inner.in_thread, inner.offload

    async def map(
        self, batches: AsyncIterable[WindowBatch[Any]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Any]]:
        """Windows end in order, so those that are remembered come first."""
        waiting = aiter(batches)
        async for batch in waiting:
            kept = await self.in_thread(partial(self._load, batch))
            if not all(kept):
                break
            for pair in zip(batch.windows, kept, strict=True):
                yield pair
        else:
            return
        rest, priority = _starting_with(batch, waiting), self._priority or priority
        async with aclosing(rest), aclosing(self._inner.map(rest, priority)) as outputs:
            async for window, output in outputs:
                if isinstance(batch.task, Recognition):
                    await self.in_thread(partial(self._memory.save, batch.task, window, output))
                yield window, output

    def _load(self, batch: WindowBatch[Any]) -> list[Hypothesis | None]:
        if not isinstance(batch.task, Recognition):
            return [None]
        return [self._memory.load(batch.task, window) for window in batch.windows]


async def _starting_with(
    first: WindowBatch[Any], rest: AsyncIterable[WindowBatch[Any]]
) -> AsyncGenerator[WindowBatch[Any]]:
    yield first
    async for batch in rest:
        yield batch
