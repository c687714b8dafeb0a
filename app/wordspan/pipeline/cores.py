"""How the cores are shared among batches.

Threads that share one window wait for each other, so windows side by side get more done. A lone
window is still done soonest with every core.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from wordspan.backends.machine import usable_cores, usable_memory_bytes
from wordspan.bundles.source import locate_offline
from wordspan.families.traits import Traits
from wordspan.loading.candidates import LoadOptions, likely_backend

MAX_WORKERS = 16
MAX_THREADS = 16  # A window's products are too small to keep more busy.
MEMORY_SHARE = 0.5


@dataclass(frozen=True)
class CorePlan:
    workers: int
    least_threads: int
    """For a batch under load."""
    most_threads: int
    """For a lone batch."""

    @classmethod
    def of(
        cls, cores: int, workers: int | None, threads: int | None, most_workers: int = MAX_WORKERS
    ) -> Self:
        """Where the user gives either number, every batch has the same threads."""
        if workers or threads:
            workers = workers or min(max(cores // (threads or 1), 1), most_workers)
            threads = threads or max(cores // workers, 1)
            return cls(workers, threads, threads)
        least = math.ceil(cores / most_workers)
        most = max(min(cores, MAX_THREADS), least)
        return cls(cores // least, least, most)

    @property
    def cores(self) -> int:
        return max(self.workers * self.least_threads, self.most_threads)

    def grant(self, taken: int, batches: int) -> int:
        """The threads for one of `batches` that run or wait. Zero, if it must wait for a core.

        Each count costs a worker a session of its own, so they go up by doubling.
        """
        free = self.cores - taken
        fair = min(free, max(self.cores // batches, self.least_threads))
        if fair >= self.most_threads:
            return self.most_threads
        shares = fair // self.least_threads
        return self.least_threads * 2 ** (shares.bit_length() - 1) if shares > 0 else 0


def plan_cores(wanted: Sequence[LoadOptions], workers: int | None, threads: int | None) -> CorePlan:
    """For this machine, or its container."""
    # Workers would only queue for the one device, each with its own copy of the weights.
    if any(likely_backend(options).accelerators for options in wanted):
        workers = workers or 1
    each_bytes = sum(map(_worker_bytes, wanted))
    fitting = int(MEMORY_SHARE * usable_memory_bytes() / each_bytes)
    most_workers = min(max(fitting, 1), MAX_WORKERS)
    return CorePlan.of(usable_cores(), workers, threads, most_workers)


def _worker_bytes(options: LoadOptions) -> float:
    """Of a model that isn't downloaded yet, nothing is known."""
    source = locate_offline(options.model)
    if source and source.manifest:
        return source.manifest.spec.traits.worker_bytes
    return Traits.worker_bytes
