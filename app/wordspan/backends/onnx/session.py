"""ONNX Runtime on the CPU."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from functools import cache as memoize
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wordspan.arrays import Floats
from wordspan.backends.base import Cache, GraphSpec, granted_threads, predicting, reason
from wordspan.backends.onnx.names import LENGTHS, PACKING_DOMAIN

# The official builds report usage over HTTPS unless this is set before the library loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

log = logging.getLogger(__name__)

ERRORS_ONLY, GROW_AS_NEEDED = 3, 1
# Smaller weights aren't worth sharing. Larger ones would be on disk three times over.
PREPACKED_BYTES = range(8_000_000, 4_000_000_000)
LONG_WINDOW_ROWS = 1600
PREPACKED_FILE = "graph.onnx"
SAVE_PREPACKED = {
    "session.optimized_model_external_initializers_file_name": "graph.weights",
    "session.optimized_model_external_initializers_min_size_in_bytes": "1024",
    "session.save_external_prepacked_constant_initializers": "1",
}


def open_session(graph: GraphSpec, threads: int, cache: Cache | None) -> "OnnxSession":
    """Weights stay mapped from a file, so that workers share them, and the system can page them.

    That takes a file in which they are already rearranged for this processor's kernels, or else
    doing without the rearranging, which is a little slower.
    """
    path, size_bytes = graph.files["package"], sum(f.stat().st_size for f in graph.files.values())
    prepacked = cache and size_bytes in PREPACKED_BYTES and _prepacked(path, cache)
    config = {"session.disable_prepacking": "1"} if size_bytes >= PREPACKED_BYTES.stop else {}
    source = _Source(prepacked or path, config, is_optimized=bool(prepacked))
    packs = source.session(threads).get_modelmeta().domain == PACKING_DOMAIN
    return (PackingOnnxSession if packs else OnnxSession)(source, threads)


class OnnxSession:
    buckets: tuple[int, ...] = ()

    def __init__(self, source: "_Source", threads: int) -> None:
        self._source, self._threads, session = source, threads, source.session(threads)
        names = [value.name for value in session.get_inputs()]
        self.inputs: Sequence[str] = [name for name in names if name != LENGTHS]
        self._takes_lengths = LENGTHS in names
        self._outputs = [output.name for output in session.get_outputs()]

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        return self._run(dict(inputs), [inputs])

    def placement(self) -> dict[str, float]:
        return {"cpu": 1.0}

    def _run(
        self, feed: dict[str, Any], members: Sequence[Mapping[str, Floats]]
    ) -> dict[str, Floats]:
        if self._takes_lengths:
            feed[LENGTHS] = np.array([len(member[self.inputs[0]]) for member in members], np.int64)
        threads, options = granted_threads.get() or self._threads, onnxruntime.RunOptions()
        # A long window's memory goes back, where many workers would each keep as much.
        if threads == 1 and len(feed[self.inputs[0]]) > LONG_WINDOW_ROWS:
            options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        with predicting():
            outputs = self._source.session(threads).run(self._outputs, feed, options)
        return dict(zip(self._outputs, outputs, strict=True))


class PackingOnnxSession(OnnxSession):
    def run_packed(self, members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
        feed = {name: np.concatenate([member[name] for member in members]) for name in self.inputs}
        return self._run(feed, members)


class _Source:
    """A graph's file. The runtime fixes its threads at loading, so each count loads it anew."""

    def __init__(self, path: Path, config: Mapping[str, str], *, is_optimized: bool) -> None:
        self._path, self._config, self._is_optimized = path, config, is_optimized
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._lock = threading.Lock()

    def session(self, threads: int) -> onnxruntime.InferenceSession:
        with self._lock:
            if threads not in self._sessions:
                options = _options(threads, self._config)
                if self._is_optimized:
                    disabled = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
                    options.graph_optimization_level = disabled
                self._sessions[threads] = _load(self._path, options)
            return self._sessions[threads]


def _prepacked(path: Path, cache: Cache) -> Path | None:
    try:
        return cache("packed", partial(_save_prepacked, path)) / PREPACKED_FILE
    except Exception as error:  # A cache may be read-only, or full.
        log.warning("Each worker keeps its own copy of %s. %s", path.stem, reason(error))
        return None


def _save_prepacked(path: Path, folder: Path) -> None:
    options = _options(1, SAVE_PREPACKED)
    options.optimized_model_filepath = str(folder / PREPACKED_FILE)
    _load(path, options)


def _options(threads: int, config: Mapping[str, str]) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = ERRORS_ONLY
    # A memory pattern is planned for each input length and kept, and no two windows are alike.
    options.enable_mem_pattern = False
    # Threads spin between the nodes of a run, but leave the cores to others once it ends.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.use_env_allocators", "1")
    for key, value in config.items():
        options.add_session_config_entry(key, value)
    return options


def _load(path: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    _share_one_arena()
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


@memoize
def _share_one_arena() -> None:
    """Else each session would keep the memory of its own largest run."""
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    config = onnxruntime.OrtArenaCfg({"arena_extend_strategy": GROW_AS_NEEDED})
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *kinds), config)
