"""Every instruction set's kernels, on any processor, and calling one op of theirs from numpy."""

import platform
import shutil
import struct
import subprocess
from contextlib import contextmanager
from functools import partial
from hashlib import sha256

import numpy as np
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from support.speech import SUPPORT
from wordspan.backends.machine import processor_flags
from wordspan.backends.native import library, ops
from wordspan.backends.native.library import INSTRUCTION_SETS
from wordspan.backends.native.loading import LoadedKernels, load
from wordspan.backends.native.plan import Plan
from wordspan.backends.native.views import Buffer, View

QEMU = shutil.which("qemu-aarch64")
PLAIN_C, SERVER = SUPPORT / "plain_c", SUPPORT / "kernel_server.c"
REAL = [n for n, each in INSTRUCTION_SETS.items() if set(each.flags.split()) <= processor_flags()]
EMULATED = [f"{name} emulated" for name in INSTRUCTION_SETS]
BARE = "-ffreestanding", "-nostdlib", "-static"
GUARD_BYTES, GARBAGE = 256, 0x7F


@contextmanager
def opened(path):
    """One of `REAL` or `EMULATED`."""
    name, _, is_emulated = path.partition(" ")
    instructions = INSTRUCTION_SETS[name]
    if platform.system() != "Linux":
        pytest.skip("the kernels need Linux")
    if not is_emulated:
        yield load(name)
    elif instructions.machine == "x86_64":
        flags = f"--target={platform.machine()}-linux-none", f"-D{name.upper()}", f"-I{PLAIN_C}"
        yield LoadedKernels(compiled(instructions, [], *flags, "-O1", "-w", *library.SHARED))
    elif QEMU:
        program = compiled(instructions, [SERVER], *instructions.compiler_flags, *BARE)
        command = QEMU, "-cpu", "neoverse-n1", program
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield ServedKernels(process)
    else:
        pytest.skip("qemu-user is not installed")


def compiled(instructions, more_sources, *flags):
    """It is kept from run to run."""
    support = b"".join(path.read_bytes() for path in (*PLAIN_C.iterdir(), SERVER))
    name = f"{sha256(support + repr(flags).encode()).hexdigest()[:8]}-{instructions.path.name}"
    path = user_cache_path("wordspan-tests", ensure_exists=True) / name
    with FileLock(f"{path}.lock"):
        return (
            path
            if path.exists()
            else library.compile_c([*library.SOURCES, *more_sources], path, *flags)
        )


class ServedKernels:
    def __init__(self, process):
        self._process = process
        [self.block_bytes] = struct.unpack("q", process.stdout.read(8))

    def run(self, words, regions, threads):
        arrays = [np.frombuffer(array.data, np.uint8) for array in (words, *regions)]
        self._process.stdin.write(struct.pack("2q", threads, len(arrays)))
        for array in arrays:
            self._process.stdin.write(struct.pack("q", len(array)) + array.tobytes())
        self._process.stdin.flush()
        for array in arrays:
            returned = np.frombuffer(self._process.stdout.read(len(array)), np.uint8)
            if array.flags.writeable:
                array[:] = returned


class Ops:
    """Each function of `ops`, with arrays for its views. Nothing may be written past its result."""

    def __init__(self, kernels, threads):
        self.kernels, self._threads = kernels, threads
        fields = {"levels": ((np.int8, 128), 0), "scale": (np.float32, 132)}
        formats, offsets = zip(*fields.values(), strict=True)
        layout = {"names": [*fields], "formats": formats, "offsets": offsets}
        self.block = np.dtype(layout | {"itemsize": kernels.block_bytes})

    def __getattr__(self, name):
        return partial(self._run, getattr(ops, name))

    def _run(self, op, *arguments, **options):
        plan, regions = Plan(self.kernels.block_bytes), {}
        given = partial(_view, regions)
        out = op(plan, *map(given, arguments), **{k: given(v) for k, v in options.items()})
        size = out.buffer.size_bytes
        region = regions.setdefault(out.buffer, np.full(size + GUARD_BYTES, GARBAGE, np.uint8))
        plan.finish(list(regions), {}).run(self.kernels, list(regions.values()), self._threads)
        assert (region[size:] == GARBAGE).all()
        dtype = np.float32 if out.itemsize == 4 else self.block
        return np.ndarray(out.shape, dtype, region, out.offset, out.strides)


def _view(regions, value):
    """An array keeps its strides, so all the memory that it is a view of goes along."""
    if not isinstance(value, np.ndarray):
        return value
    whole = value
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    buffer = Buffer(whole.nbytes)
    regions[buffer] = np.ravel(whole, "K").view(np.uint8)
    offset = value.ctypes.data - whole.ctypes.data
    return View(buffer, offset, value.shape, value.strides, value.itemsize)
