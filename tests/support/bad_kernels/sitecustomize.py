"""On `PYTHONPATH`, this makes the native kernels fail in the way that `BAD_KERNELS` names."""

import os
import signal

from wordspan.backends.native.loading import LoadedKernels

run = LoadedKernels.run


def illegal(*arguments):
    signal.raise_signal(signal.SIGILL)


def slow(*arguments):
    for _ in range(4):
        run(*arguments)


def wrong(kernels, words, regions, threads):
    run(kernels, words, regions, threads)
    regions[-2].view("float32")[::2] = 0


LoadedKernels.run = globals()[os.environ["BAD_KERNELS"]]
