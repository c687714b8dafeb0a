"""The kernels' shared libraries, one for each instruction set.

They are compiled when the package is built, which runs this file.
"""

import hashlib
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDER = Path(__file__).with_name("kernels")
SOURCES = sorted(FOLDER.glob("*.c"))
FLAGS = "-std=gnu23", "-O3", "-fno-math-errno", "-fvisibility=hidden", "-Wall"
# It links no C library, and takes its few functions from the one that Python has loaded.
SHARED = "-ffreestanding", "-nostdlib", "-shared", "-fPIC", "-s"

AVX2 = "avx2 fma bmi2"
AVX512 = f"{AVX2} avx512f avx512bw avx512cd avx512dq avx512vl avx512_vnni"
FULL_WIDTH = "x86_64_v4+avx512vnni-prefer_256_bit"


@dataclass(frozen=True)
class InstructionSet:
    name: str
    machine: str
    processor: str
    """As the compiler names it."""
    flags: str
    """That a processor needs, as Linux names them."""

    @property
    def path(self) -> Path:
        """Named for its sources, so that a checkout never runs the kernels of another commit."""
        return FOLDER / f"{self.name}-{_sources_digest()}.so"

    @property
    def compiler_flags(self) -> tuple[str, ...]:
        target = f"--target={self.machine}-linux-none"
        return target, f"-mcpu={self.processor}", f"-D{self.name.upper()}"


INSTRUCTION_SETS = {
    each.name: each
    for each in (
        InstructionSet("amx", "x86_64", f"{FULL_WIDTH}+amx_int8", f"{AVX512} amx_tile amx_int8"),
        InstructionSet("avx512_vnni", "x86_64", FULL_WIDTH, AVX512),
        InstructionSet("avx_vnni", "x86_64", "x86_64_v3+avxvnni", f"{AVX2} avx_vnni"),
        InstructionSet("avx2", "x86_64", "x86_64_v3", AVX2),
        InstructionSet("dotprod", "aarch64", "generic+dotprod", "asimddp"),
    )
}
"""The fastest first."""


@cache
def _sources_digest() -> str:
    sources = b"".join(map(Path.read_bytes, [Path(__file__), *sorted(FOLDER.glob("*.[ch]"))]))
    return hashlib.sha256(sources).hexdigest()[:16]


def build(folder: Path = FOLDER) -> list[Path]:
    """All of this kind of machine's, since a wheel may be installed on another."""

    def build_one(instructions: InstructionSet) -> Path:
        out = folder / instructions.path.name
        return compile_c(SOURCES, out, *instructions.compiler_flags, *SHARED)

    for outdated in folder.glob("*.so"):
        outdated.unlink()
    own = [each for each in INSTRUCTION_SETS.values() if each.machine == platform.machine()]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(build_one, own))


def compile_c(sources: Sequence[Path], out: Path, *flags: str) -> Path:
    command = [sys.executable, "-m", "ziglang", "cc", *FLAGS, *flags, "-o", out, *sources]
    with TemporaryDirectory() as scratch:
        caches = {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        subprocess.run(list(map(str, command)), env=os.environ | caches, check=True)
    return out
