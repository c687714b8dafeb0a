"""Compiles the native backend's kernels into the package, so that users need no compiler."""

import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "app/wordspan/backends/native/library.py"


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sysconfig.get_platform() == "linux-x86_64":
            built = runpy.run_path(str(Path(self.root, LIBRARY)))["build"]()
            build_data["artifacts"].append(f"/{built.relative_to(self.root)}")
            build_data.update(pure_python=False, tag="py3-none-linux_x86_64")
