"""What a figure was measured on. Linux only."""

import re
from pathlib import Path

from wordspan.backends import BACKENDS
from wordspan.backends.machine import usable_cores


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.MULTILINE))
    return f"{usable_cores()} cores with {', '.join(BACKENDS['native'].own_devices())}, {fields}"


def peak_memory_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def memory_mb(pid: int, kind: str = "Pss") -> float:
    """By default, with pages that processes share divided among them."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(rollup.partition(f"\n{kind}:")[2].split()[0]) * 1024 / 1e6
