"""Compiles the native backend's kernels into the package, so that users need no compiler."""

import runpy
import sysconfig
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BACKEND = "wordspan/backends/native"
PLATFORMS = "linux_x86_64", "linux_aarch64"


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()  # The sources may be read-only, as in Docker.
        if (platform := sysconfig.get_platform().replace("-", "_")) not in PLATFORMS:
            return
        build = runpy.run_path(f"{self.root}/app/{BACKEND}/library.py")["build"]
        try:
            libraries = build() if version == "editable" else build(Path(self._folder.name))
        except (CalledProcessError, OSError) as error:
            self.app.display_warning(f"Wordspan will use ONNX Runtime alone: {error}")
            return
        if version != "editable":
            for library in libraries:
                build_data["force_include"][str(library)] = f"{BACKEND}/kernels/{library.name}"
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
