"""Which machine this is, as far as a compiled model cares."""

import platform
import subprocess
from functools import cache
from pathlib import Path

CPU_INFO = Path("/proc/cpuinfo")


def macos_version() -> int:
    """The major version, or 0 on any other system."""
    return int(platform.mac_ver()[0].partition(".")[0] or 0)


@cache
def machine_key() -> str:
    """On a Mac, the OS build and the device model. Elsewhere, the processor's model."""
    if macos_version():
        commands = (["sw_vers", "-buildVersion"], ["sysctl", "-n", "hw.model"])
        return " ".join(subprocess.check_output(c, text=True).strip() for c in commands)
    lines = CPU_INFO.read_text().splitlines() if CPU_INFO.exists() else []
    model = {line for line in lines if line.startswith(("model", "cpu family", "CPU part"))}
    return " ".join([platform.machine(), *sorted(model)])
