"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from wordspan.arrays import Floats
from wordspan.backends.base import predicting

# The official builds report usage over HTTPS unless this is set before the library loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

ERRORS_ONLY = 3
SHARED_BYTES = 4e9


class OnnxSession:
    buckets: tuple[int, ...] = ()

    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = ERRORS_ONLY
        # A memory pattern is planned for each input length and kept, and no two windows are alike.
        options.enable_mem_pattern = False
        # Threads spin between the nodes of a run, but leave the cores to others once it ends.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Packing weights is a little faster, but gives each worker a copy of its own. Unpacked,
        # they stay mapped from their file: the workers share them, and the system can page them.
        files = (file for file in path.parent.iterdir() if file.stem == path.stem)
        if sum(file.stat().st_size for file in files) > SHARED_BYTES:
            options.add_session_config_entry("session.disable_prepacking", "1")
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.inputs: Sequence[str] = [value.name for value in self._session.get_inputs()]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        with predicting():
            outputs = self._session.run(self._outputs, dict(inputs))
        return dict(zip(self._outputs, outputs, strict=True))

    def placement(self) -> dict[str, float]:
        return {"cpu": 1.0}
