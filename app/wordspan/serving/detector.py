"""Silero for live streams. It runs in a child, so that its crash ends no server and no stream."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from wordspan.arrays import Floats
from wordspan.audio.vad import StreamVads
from wordspan.backends.machine import lacks_avx2
from wordspan.errors import WordspanError
from wordspan.pipeline.cores import CorePlan
from wordspan.pipeline.executor import cancel_quietly
from wordspan.serving.supervisor import Pool

log = logging.getLogger(__name__)


class DetectorPool:
    """Its one child starts with the first stream that needs it."""

    def __init__(self, hang_s: float) -> None:
        self._pool = Pool(StreamVads, CorePlan(1, 1, 1), hang_s)
        self._is_needed = asyncio.Event()
        self.open = partial(PoolDetector, self._pool, self._is_needed)

    async def run(self) -> None:
        await self._is_needed.wait()
        await self._pool.run()


class PoolDetector:
    """One stream's."""

    def __init__(self, pool: Pool, is_needed: asyncio.Event) -> None:
        self._pool, self._is_needed = pool, is_needed
        self._stream = uuid4()
        self._is_usable = not lacks_avx2()  # Silero's build needs it.

    async def score(self, chunks: Floats) -> Sequence[float] | None:
        if not self._is_usable:
            return None
        self._is_needed.set()
        try:
            return await self._pool.submit(StreamVads.score, self._stream, chunks)
        except WordspanError as error:
            log.warning("A stream goes on without Silero, and finds turns by energy. %s", error)
            self._is_usable = False
            return None

    def close(self) -> None:
        if self._is_usable and self._is_needed.is_set():
            self._pool.submit(StreamVads.forget, self._stream).add_done_callback(cancel_quietly)
