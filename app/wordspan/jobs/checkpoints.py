"""The executor of a job: it takes only idle time, and keeps each window that it has finished."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, AsyncIterable, Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.files import write_private
from wordspan.inference.batch import WindowBatch
from wordspan.inference.recognition import Recognition
from wordspan.jobs import hypotheses
from wordspan.pipeline.executor import Executor, Priority


class CheckpointingExecutor:
    def __init__(self, inner: Executor, folder: Path, has_disk_for: Callable[[int], bool]) -> None:
        self._inner, self._folder, self._has_disk_for = inner, folder, has_disk_for
        self.bundles, self.speaker_files = inner.bundles, inner.speaker_files
        self.in_thread, self.offload = inner.in_thread, inner.offload

    async def map(
        self, batches: AsyncIterable[WindowBatch[Any]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Any]]:
        """Windows end in order, so those that were kept come first."""
        waiting = aiter(batches)
        async for batch in waiting:
            if not (kept := await asyncio.to_thread(self._load, batch)):
                break
            for pair in zip(batch.windows, kept, strict=True):
                yield pair
        else:
            return
        rest = _starting_with(batch, waiting)
        async with aclosing(rest), aclosing(self._inner.map(rest, Priority.IDLE)) as outputs:
            async for window, output in outputs:
                if isinstance(batch.task, Recognition):
                    await asyncio.to_thread(self._save, self._path(batch.task, window), output)
                yield window, output

    def _load(self, batch: WindowBatch[Any]) -> list[Hypothesis]:
        """One that is missing or can't be read is only done again."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            if isinstance(batch.task, Recognition):
                paths = [self._path(batch.task, window) for window in batch.windows]
                return [hypotheses.decode(path.read_bytes()) for path in paths]
        return []

    def _save(self, path: Path, hypothesis: Hypothesis) -> None:
        """A full disk doesn't stop the job."""
        content = hypotheses.encode(hypothesis)
        with suppress(OSError):
            if self._has_disk_for(len(content)):
                write_private(path, content)

    def _path(self, task: Recognition, window: Window) -> Path:
        """Named by what another release, or another set of served models, might change."""
        facts = task.model, task.retimer, task.options.language, task.classes, len(window.lookahead)
        variant = hashlib.sha256(repr(facts).encode()).hexdigest()[:8]
        place = f"{window.channel or 0}-{window.start}-{window.end}"
        return self._folder / f"window-{place}-{variant}.json"


async def _starting_with(
    first: WindowBatch[Any], rest: AsyncIterable[WindowBatch[Any]]
) -> AsyncGenerator[WindowBatch[Any]]:
    yield first
    async for batch in rest:
        yield batch
