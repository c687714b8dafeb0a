"""The runtimes. Each folder holds one runtime's emitter, session and fallbacks."""

from wordspan.backends.base import Backend
from wordspan.backends.coreml import CoreMLBackend
from wordspan.backends.native import NativeBackend
from wordspan.backends.onnx import OnnxBackend

PORTABLE: Backend = OnnxBackend()
"""It runs on every machine, so the others fall back on it."""

BACKENDS: dict[str, Backend] = {
    backend.name: backend for backend in (PORTABLE, NativeBackend(), CoreMLBackend())
}
"""`auto` takes the last of these that the machine has, and a tuned one only if it wins a race."""
