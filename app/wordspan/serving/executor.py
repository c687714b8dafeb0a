"""The pool of workers, as a runner's executor."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Sequence
from dataclasses import dataclass

from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.inference.job import Job, Output, run_job
from wordspan.pipeline.executor import Priority, cancel_quietly
from wordspan.serving.supervisor import Pool
from wordspan.serving.threads import Threads


@dataclass
class PoolExecutor:
    pool: Pool
    bundles: Sequence[Bundle]
    threads: Threads

    async def map(
        self, jobs: AsyncIterable[Job[Output]], priority: Priority
    ) -> AsyncGenerator[tuple[Window, Output]]:
        """One job is out for each worker, and the next is decoded meanwhile.

        So a long file uses every worker, while another request waits for one job at most.
        """
        running: deque[tuple[Job[Output], asyncio.Future[Sequence[Output]]]] = deque()
        limit = len(self.pool.workers)

        async def oldest() -> list[tuple[Window, Output]]:
            job, outputs = running.popleft()
            return list(zip(job.windows, await outputs, strict=True))

        try:
            async for job in jobs:
                done = await oldest() if len(running) == limit else []
                outputs = self.pool.submit(run_job, job, priority=priority, size=len(job.windows))
                running.append((job, outputs))
                for pair in done:
                    yield pair
            while running:
                for pair in await oldest():
                    yield pair
        finally:
            for _, outputs in running:
                cancel_quietly(outputs)

    async def offload(self, function: Callable[[], Output]) -> Output:
        return await self.threads.run(function)
