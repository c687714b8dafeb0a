"""Calling the kernels, on the threads of one run."""

import ctypes
import struct
from _thread import start_new_thread  # Unlike `Thread.start`, it doesn't wait for a free core.
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordspan.backends.native import library

FIELDS_OFFSET = object.__basicsize__  # From an array's address to what kernels.h calls `Array`.
Team = ctypes.c_long * 8  # Room for team.c's, whose first field dismisses the helpers.

_kernels = ctypes.CDLL(str(library.path()))
_team: ContextVar[ctypes.Array[ctypes.c_long]] = ContextVar("team")


@contextmanager
def working(threads: int) -> Iterator[None]:
    """The caller is one of the threads."""
    _team.set(team := Team())
    try:
        for _ in range(threads - 1):
            start_new_thread(_kernels.help, (team,))
        yield
    finally:
        team[0] = True


def call(kernel: str, *fields: NDArray[Any] | int | None) -> None:
    """`fields` are those of the kernel's job, in order."""
    words = [id(f) + FIELDS_OFFSET if isinstance(f, np.ndarray) else f or 0 for f in fields]
    getattr(_kernels, kernel)(_team.get(), struct.pack(f"{len(words)}q", *words))
