"""The pool of workers, as a runner's executor."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wordspan.bundles import speaker_models
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.speaker_models import SpeakerFiles
from wordspan.inference.batch import Output, WindowBatch, run_batch
from wordspan.pipeline.executor import OrderedExecutor, Priority
from wordspan.processes.child import call_in_child
from wordspan.processes.offload import Offloader
from wordspan.serving.supervisor import Pool


@dataclass
class PoolExecutor(OrderedExecutor[asyncio.Future[Any]]):
    pool: Pool
    bundles: Sequence[Bundle]
    offloader: Offloader
    speaker_model: Path | None = None
    _speaker_files: SpeakerFiles | None = None
    _fetching: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.plan = self.pool.plan

    async def offload(self, function: Callable[[], Output]) -> Output:
        return await self.offloader.call(function)

    async def in_thread(self, function: Callable[[], Output]) -> Output:
        return await asyncio.to_thread(function)

    async def speaker_files(self) -> SpeakerFiles:
        async with self._fetching:
            if not self._speaker_files:
                self._speaker_files = await call_in_child(speaker_models.fetch, self.speaker_model)
            return self._speaker_files

    def _submit(
        self, batches: Sequence[WindowBatch[Output]], priority: Priority
    ) -> list[asyncio.Future[Any]]:
        return [
            self.pool.submit(
                run_batch,
                batch,
                priority=priority,
                size=len(batch.windows) * self._effort(batch),
                audio_s=batch.audio_s if self._gains_from_packing(batch) else math.inf,
            )
            for batch in batches
        ]

    async def _result(self, pending: asyncio.Future[Any]) -> Any:
        return await pending

    def _effort(self, batch: WindowBatch[Output]) -> float:
        return max((bundle.spec.effort for bundle in self._models_for(batch)), default=1)

    def _gains_from_packing(self, batch: WindowBatch[Output]) -> bool:
        """With fixed shapes, or a decoder that batches by itself, a pack only delays its first."""
        return all(
            bundle.spec.traits.is_frame_synchronous and not bundle.manifest.backend.accelerators
            for bundle in self._models_for(batch)
        )

    def _models_for(self, batch: WindowBatch[Output]) -> Sequence[Bundle]:
        """The one that its task names, or else any."""
        name = getattr(batch.task, "model", None)
        return [bundle for bundle in self.bundles if bundle.name == name] or self.bundles
