"""How many cores this process may really use, and how to share them out."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# Each holds microseconds: the quota and its period. Version 2 first, then version 1.
QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
THREADS_PER_WORKER = 4
MAX_DEFAULT_WORKERS = 4  # Each holds its own copy of every model.


def usable_cores() -> int:
    """The smaller of the CPU affinity and the cgroup's quota. `os.cpu_count` knows neither."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min([cores, *quotas(CGROUPS, OWN_CGROUPS.read_text() if OWN_CGROUPS.exists() else "")])


def quotas(root: Path, memberships: str) -> Iterator[int]:
    """In cores. A quota may be set on the process's own group, or on any above it."""
    for membership in memberships.splitlines():
        _, controllers, group = membership.split(":", 2)
        for folder in (Path(group), *Path(group).parents):
            for names in QUOTA_FILES:
                paths = [root / controllers / folder.relative_to("/") / name for name in names]
                if all(map(os.path.exists, paths)):
                    quota, period = " ".join(path.read_text() for path in paths).split()
                    if quota.isdigit():
                        yield math.ceil(int(quota) / int(period))


def share(cores: int, workers: int | None, threads: int | None) -> tuple[int, int]:
    """Fill in whichever of `workers` and `threads` is missing, so that they use all `cores`."""
    workers = workers or min(max(cores // (threads or THREADS_PER_WORKER), 1), MAX_DEFAULT_WORKERS)
    return workers, threads or max(cores // workers, 1)
