"""The kernels' shared library. It is compiled when the package is built, which runs this file."""

import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDER = Path(__file__).with_name("kernels")
# It links no C library, and takes its few functions from the one that Python has loaded.
TARGET = "-target", "x86_64-linux-none", "-mcpu=x86_64_v3", "-ffreestanding", "-nostdlib"
FLAGS = "-std=c23", "-O3", "-fno-math-errno", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wall"


@cache
def path() -> Path:
    """Named for its sources, so that a checkout never runs the kernels of another commit."""
    sources = b"".join(map(Path.read_bytes, [Path(__file__), *sorted(FOLDER.glob("*.[ch]"))]))
    return FOLDER / f"{hashlib.sha256(sources).hexdigest()[:16]}.so"


def build(folder: Path = FOLDER) -> Path:
    for outdated in folder.glob("*.so"):
        outdated.unlink()
    out, sources = folder / path().name, sorted(FOLDER.glob("*.c"))
    command = [sys.executable, "-m", "ziglang", "cc", *TARGET, *FLAGS, "-o", out, *sources]
    with TemporaryDirectory() as scratch:
        caches = {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        subprocess.run(list(map(str, command)), env=os.environ | caches, check=True)
    return out
