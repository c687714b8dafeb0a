"""The machine's limit: the rate of its bare int8 multiply instruction, on every core."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from wordspan.backends import BACKENDS
from wordspan.backends.machine import usable_cores
from wordspan.backends.native import library, loading

ROUNDS, RUN_S = 1_000_000, 0.3


@cache
def _multiply():
    name = BACKENDS["native"].own_devices()[0]
    loading.load(name)  # For the permission that AMX needs.
    flags = *library.INSTRUCTION_SETS[name].compiler_flags, *library.SHARED, f"-I{library.FOLDER}"
    with TemporaryDirectory() as folder:
        path = library.compile_c(
            [Path(__file__).with_suffix(".c")], Path(folder, "limit.so"), *flags
        )
        multiply = ctypes.CDLL(str(path)).multiply
    multiply.argtypes, multiply.restype = [ctypes.c_long], ctypes.c_long
    return multiply


def limit_gmac_per_s() -> float:
    multiply = _multiply()

    def rate(core: int) -> float:
        started, products = time.perf_counter(), 0
        while time.perf_counter() - started < RUN_S:
            products += multiply(ROUNDS)
        return products / (time.perf_counter() - started)

    with ThreadPoolExecutor(usable_cores()) as pool:
        return sum(pool.map(rate, range(usable_cores()))) / 1e9
