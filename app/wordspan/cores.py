"""How many cores this process may really use, and how to share them out."""

import math
import os
from pathlib import Path

CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")
THREADS_PER_WORKER = 4
MAX_DEFAULT_WORKERS = 4  # Each holds its own copy of every model.


def usable_cores() -> int:
    """The smaller of the CPU affinity and a container's quota. `os.cpu_count` knows neither."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    quota, period = CGROUP_QUOTA.read_text().split() if CGROUP_QUOTA.exists() else ("max", "1")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def share(cores: int, workers: int | None, threads: int | None) -> tuple[int, int]:
    """Fill in whichever of `workers` and `threads` is missing, so that they use all `cores`."""
    workers = workers or min(max(cores // (threads or THREADS_PER_WORKER), 1), MAX_DEFAULT_WORKERS)
    return workers, threads or max(cores // workers, 1)
