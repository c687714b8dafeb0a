"""This machine: its system, its processor, and how many cores a process may really use."""

import math
import os
import platform
import re
import resource
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

MAX_OPEN_FILES = 10_240  # The most that macOS grants.
SYSTEM_FOLDERS = ("/usr/sbin", "/usr/bin")  # A service manager's PATH may lack them.
CPU_INFO = Path("/proc/cpuinfo")
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# Each holds microseconds: the quota and its period. Version 2 first, then version 1.
QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
MEMORY_FILES = (("memory.max",), ("memory.limit_in_bytes",))


def macos_version() -> int:
    """The major version, or 0 on any other system."""
    return int(platform.mac_ver()[0].partition(".")[0] or 0)


@cache
def machine_key() -> str:
    """All that a runtime's own files depend on: the hardware, and on a Mac the OS build too."""
    if macos_version():
        return f"{_output('sw_vers', '-buildVersion')} {_hardware()}"
    return _hardware()


def machine_name() -> str:
    """Tells apart the machines that share a cache."""
    return f"{platform.node()} {_hardware()}"


@cache
def _hardware() -> str:
    if macos_version():
        return _output("sysctl", "-n", "hw.model")
    lines = _cpu_info()
    model = {line for line in lines if line.startswith(("model", "cpu family", "CPU part"))}
    # A hypervisor may hide instructions, and a runtime picks its kernels by those that it sees.
    vector_flags = set(re.findall(r"\b(?:avx|amx|asimd|sve|i8mm)\w*", " ".join(lines)))
    return " ".join([platform.machine(), *sorted(model), *sorted(vector_flags)])


def describe() -> dict[str, str]:
    """For a bug report."""
    memory_gb = usable_memory_bytes() / 2**30
    if macos_version():
        chip = _output("sysctl", "-n", "machdep.cpu.brand_string")
        system = f"macOS {platform.mac_ver()[0]} ({machine_key()})"
    else:
        lines = _cpu_info()
        names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
        chip, system = next(names, "unknown"), platform.platform()
    sizes = f"{platform.machine()}, {usable_cores()} cores, {memory_gb:.0f} GB"
    return {"chip": f"{chip} ({sizes})", "system": system}


def _cpu_info() -> list[str]:
    return CPU_INFO.read_text().splitlines() if CPU_INFO.exists() else []


def _output(*command: str) -> str:
    path = os.pathsep.join([*os.get_exec_path(), *SYSTEM_FOLDERS])
    return subprocess.check_output(command, text=True, env=os.environ | {"PATH": path}).strip()


def raise_open_file_limit() -> int:
    """A Mac's shell allows 256. Children inherit the new limit, which this returns."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)
    if 0 < soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted


@cache
def processor_flags() -> frozenset[str]:
    """Under Linux. Elsewhere there are none."""
    lines = (line for line in _cpu_info() if line.startswith(("flags", "Features")))
    return frozenset(next(lines, "").split()[2:])


def lacks_avx2() -> bool:
    """An old x86 processor does, and so does the default one of some virtual machines."""
    return "sse2" in processor_flags() and "avx2" not in processor_flags()


def usable_cores() -> int:
    """The smaller of the CPU affinity and the cgroup's quota. `os.cpu_count` knows neither."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min([cores, *quotas(CGROUPS, _memberships())])


def usable_memory_bytes() -> int:
    limits = (int(limit) for (limit,) in _limits(CGROUPS, _memberships(), MEMORY_FILES))
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def quotas(root: Path, memberships: str) -> Iterator[int]:
    """In cores."""
    limits = _limits(root, memberships, QUOTA_FILES)
    return (math.ceil(int(quota) / int(period)) for quota, period in limits)


def _memberships() -> str:
    return OWN_CGROUPS.read_text() if OWN_CGROUPS.exists() else ""


def _limits(root: Path, memberships: str, files: Iterable[tuple[str, ...]]) -> Iterator[list[str]]:
    """One may be set on the process's own group, or on any above it."""
    for membership in memberships.splitlines():
        _, controllers, group = membership.split(":", 2)
        for folder in (Path(group), *Path(group).parents):
            for names in files:
                paths = [root / controllers / folder.relative_to("/") / name for name in names]
                if all(map(os.path.exists, paths)):
                    values = " ".join(path.read_text() for path in paths).split()
                    if values[0].isdigit():
                        yield values
