"""How the cores are shared among jobs.

Threads that share one window wait for each other, so windows side by side get more done. A lone
window is still done soonest with every core.
"""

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
    """For a job under load."""
    most_threads: int
    """For a lone job."""

    @classmethod
    def of(
        cls, cores: int, workers: int | None, threads: int | None, most_workers: int = MAX_WORKERS
    ) -> Self:
        """Where the user gives either number, every job has the same threads."""
        if workers or threads:
            workers = workers or min(max(cores // (threads or 1), 1), most_workers)
            return cls(workers, threads := threads or max(cores // workers, 1), threads)
        least = -(-cores // most_workers)
        return cls(cores // least, least, max(min(cores, MAX_THREADS), least))

    @property
    def cores(self) -> int:
        return max(self.workers * self.least_threads, self.most_threads)

    def grant(self, taken: int, jobs: int) -> int:
        """The threads for one of `jobs` that run or wait. Zero, if it must wait for a core.

        Each count costs a worker a session of its own, so they go up by doubling.
        """
        free = self.cores - taken
        fair = min(free, max(self.cores // jobs, self.least_threads))
        if fair >= self.most_threads:
            return self.most_threads
        shares = fair // self.least_threads
        return self.least_threads * 2 ** (shares.bit_length() - 1) if shares > 0 else 0


def plan_cores(wanted: Sequence[LoadOptions], workers: int | None, threads: int | None) -> CorePlan:
    """For this machine, or its container."""
    # Workers would only queue for the one device, each with its own copy of the weights.
    if any(likely_backend(options).accelerators for options in wanted):
        workers = workers or 1
    sources = (locate_offline(options.model) for options in wanted)
    manifests = [source.manifest if source else None for source in sources]
    each_bytes = sum(m.spec.traits.worker_bytes if m else Traits.worker_bytes for m in manifests)
    fitting = int(MEMORY_SHARE * usable_memory_bytes() / each_bytes)
    return CorePlan.of(usable_cores(), workers, threads, min(max(fitting, 1), MAX_WORKERS))
