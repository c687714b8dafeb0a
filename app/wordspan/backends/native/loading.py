"""A library of kernels, loaded into this process."""

import ctypes
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordspan.backends.machine import processor_flags
from wordspan.backends.native.library import INSTRUCTION_SETS
from wordspan.backends.native.plan import Array
from wordspan.errors import ModelError

ARCH_PRCTL, REQUEST_PERMISSION, TILE_DATA = 158, 0x1023, 18  # Linux's numbers, on x86-64.


class LoadedKernels:
    def __init__(self, path: Path) -> None:
        library = ctypes.CDLL(str(path))
        self.block_bytes = ctypes.c_long.in_dll(library, "block_bytes").value
        self._run = library.run
        self._run.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long

    def run(self, words: NDArray[np.int64], regions: Sequence[Array], threads: int) -> None:
        """Python's other threads go on meanwhile, and can't hold it up."""
        addresses = (ctypes.c_void_p * len(regions))(*(each.ctypes.data for each in regions))
        self._run(words.ctypes.data, addresses, threads)


@cache
def load(name: str) -> LoadedKernels:
    instructions = INSTRUCTION_SETS[name]
    if lacking := set(instructions.flags.split()) - processor_flags():
        raise ModelError(f"This processor lacks {', '.join(sorted(lacking))}.")
    if "amx_tile" in instructions.flags:
        _request_tiles()
    return LoadedKernels(instructions.path)


def _request_tiles() -> None:
    """Each process must, or its first tile instruction is illegal."""
    arguments = map(ctypes.c_long, (ARCH_PRCTL, REQUEST_PERMISSION, TILE_DATA))
    if ctypes.CDLL(None, use_errno=True).syscall(*arguments):
        raise ModelError(f"The system refuses AMX's tiles: {os.strerror(ctypes.get_errno())}.")
