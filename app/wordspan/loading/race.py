"""A short race between a tuned backend and the portable one, on the user's own processor.

Both run one block of an encoder, with random weights of a real model's size. Racing the model
itself would take a second build of it.
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from wordspan.arrays import Floats
from wordspan.backends import PORTABLE
from wordspan.backends.base import CPU, Backend, GraphSpec, Session
from wordspan.errors import ModelError
from wordspan.graph import Graph, Tensor

FRAMES, WIDTH, HEADS = 201, 1024, 8
ROUNDS = 7
# One block on one thread is where the two are closest. Whole models mostly gain more.
WINNING_SPEED = 0.9
MAX_DIFFERENCE = 0.1  # Rounding to int8 makes about 0.03.


def relative_speed(backend: Backend, precision: str, device: str) -> float:
    """Against the portable backend's. Raises `ModelError` if the two disagree."""
    x = np.random.default_rng(0).standard_normal((FRAMES, WIDTH), np.float32)
    with TemporaryDirectory() as folder:
        entrants = (backend, device), (PORTABLE, CPU)
        sessions = [_session(*entrant, precision, Path(folder)) for entrant in entrants]
        ours, theirs = (session.run({"x": x})["y"] for session in sessions)
        ours_s, theirs_s = np.min(
            [[_time_s(s, x) for s in sessions] for _ in range(ROUNDS)], axis=0
        )
    if not np.linalg.norm(ours - theirs) < MAX_DIFFERENCE * np.linalg.norm(theirs):
        raise ModelError(f"Its results differ from those of {PORTABLE.title}.")
    return float(theirs_s / ours_s)


def _session(backend: Backend, device: str, precision: str, folder: Path) -> Session:
    files = {key: folder / f"{backend.name}{suffix}" for key, suffix in backend.suffixes.items()}
    backend.emit(_block, graph := GraphSpec(files, precision, device))
    return backend.open(graph, 1, None)


def _time_s(session: Session, x: Floats) -> float:
    """The processor's, so that other programs count for nothing."""
    started = time.thread_time()
    session.run({"x": x})
    return time.thread_time() - started


def _block(frames: int | None, g: Graph) -> None:
    rng, x = np.random.default_rng(1), g.input("x", [frames, WIDTH])
    norm = partial(
        g.layer_norm, weight=np.ones(WIDTH, "f"), bias=np.zeros(WIDTH, "f"), epsilon=1e-5
    )

    def linear(y: Tensor, outputs: int = WIDTH, inputs: int = WIDTH) -> Tensor:
        return g.linear(y, rng.standard_normal((outputs, inputs), np.float32) * inputs**-0.5)

    def by_head(y: Tensor, axes: list[int]) -> Tensor:
        return g.transpose(g.reshape(linear(y), [1, -1, HEADS, WIDTH // HEADS]), axes)

    normed = norm(x)
    scores = by_head(normed * 0.1, [0, 2, 1, 3]) @ by_head(normed, [0, 2, 3, 1])
    mixed = g.transpose(g.softmax(scores) @ by_head(normed, [0, 2, 1, 3]), [0, 2, 1, 3])
    x = x + linear(g.reshape(mixed, [-1, WIDTH]))
    g.output("y", linear(g.silu(linear(norm(x), outputs=4 * WIDTH)), inputs=4 * WIDTH))
