"""A model whose graphs run once for each input. Their outputs are kept on disk, with their cost."""

import hashlib
import os
import pickle
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordspan.arrays import Floats
from wordspan.backends.base import Session
from wordspan.inference.model import Model
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare


@dataclass
class Meter:
    """Processor time in the model's graphs, and in looking them up."""

    graphs_s: float = 0.0
    """What their runs cost when they were first made."""
    spent_s: float = 0.0
    """What they took this time, which is little if they were found on disk."""
    runs: int = 0


@dataclass(frozen=True)
class MemoisedSession:
    session: Session
    folder: Path
    meter: Meter

    def __getattr__(self, name: str) -> object:
        return getattr(self.session, name)

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        started_s = time.thread_time()
        path = self.folder / _digest(inputs)
        if path.exists():
            cost_s, outputs = pickle.loads(path.read_bytes())
        else:
            outputs = self.session.run(inputs)
            cost_s = time.thread_time() - started_s
            _write_whole(path, pickle.dumps((cost_s, outputs)))
        self.meter.graphs_s += cost_s
        self.meter.spent_s += time.thread_time() - started_s
        self.meter.runs += 1
        return outputs


def memoised_model(name: str, folder: Path, meter: Meter) -> Model:
    """On one thread, so that the thread's clock has all of a run's time."""
    model = Model(prepare(LoadOptions(name)), threads=1)
    bundle, sessions = model.bundle, model.resources.sessions
    label = f"{bundle.name}-{bundle.runtime}-{bundle.manifest.encoder.precision}"
    for role, session in sessions.items():
        own = folder / label / role
        own.mkdir(parents=True, exist_ok=True)
        sessions[role] = MemoisedSession(session, own, meter)
    return model


def _digest(inputs: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256()
    for name in sorted(inputs):
        digest.update(f"{name}{inputs[name].shape}".encode())
        digest.update(np.ascontiguousarray(inputs[name]))
    return digest.hexdigest()


def _write_whole(path: Path, data: bytes) -> None:
    """A run that is interrupted leaves no half of a file."""
    partial = path.with_suffix(f".{os.getpid()}")
    partial.write_bytes(data)
    partial.replace(path)
