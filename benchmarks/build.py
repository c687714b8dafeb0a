"""The time and peak memory of `wordspan build`, for each catalogue model and target. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from machine import processor

from wordspan.bundles.source import catalogue, locate
from wordspan.errors import ModelError


def builds() -> Iterator[tuple[str, str]]:
    """Each target of each model that can be downloaded."""
    for model in catalogue():
        try:
            locate(model).fetch(model)
        except ModelError as error:
            print(f"{model} is skipped. {error}")
        else:
            yield from ((model, target) for target in ("onnx", "coreml"))


def main() -> None:
    print(processor())
    for model, target in builds():
        with tempfile.TemporaryDirectory() as folder:
            command = ["-m", "wordspan", "build", model, "--target", target, "--out", folder]
            started = time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            building = subprocess.Popen([sys.executable, *command], **quiet)
            _, status, usage = os.wait4(building.pid, 0)
            seconds = time.perf_counter() - started
            if status:
                sys.exit(f"Building {model} for {target} failed.")
            size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
        print(
            f"{model} for {target}: {seconds:.0f} s, "
            f"peak memory {usage.ru_maxrss * 1024 / 1e9:.2f} GB, bundle {size / 1e9:.2f} GB"
        )


if __name__ == "__main__":
    main()
