"""Everything outside `backends/` reaches a runtime through the registry."""

import ast
import re
from pathlib import Path

import pytest

import wordspan
from support.tokens import GRANITE
from wordspan.backends import BACKENDS, coreml
from wordspan.backends.onnx import OnnxBackend
from wordspan.bundles.source import ModelSource
from wordspan.inference.candidates import LoadOptions, candidates

ON_ONNX = ["onnx int8 cpuOnly", "onnx fp32 cpuOnly"]
GPU_FIRST = "cpuAndGPU", "cpuAndNeuralEngine", "cpuOnly"


def order(**options):
    bundles = candidates(ModelSource(GRANITE), LoadOptions(GRANITE.name, **options))
    return [f"{bundle.runtime} {bundle.precision} {bundle.device}" for bundle in bundles]


def test_no_code_outside_the_backends_names_a_runtime():
    package = Path(wordspan.__file__).parent
    outside = (path for path in package.rglob("*.py") if "backends" not in path.parts)
    code = " ".join(ast.unparse(ast.parse(path.read_text())) for path in outside)
    named = re.findall(r"\w*(?:onnx|core ?ml)\w*", code, re.IGNORECASE)
    assert named == ["onnx_precision"]  # A key of schema 1.


@pytest.mark.parametrize(
    ("macos", "options", "expected"),
    [
        (0, {}, ON_ONNX),
        (14, {}, ON_ONNX),
        (0, {"precision": "fp32"}, ON_ONNX[1:]),
        (15, {"precision": "int8"}, ON_ONNX),
        (15, {}, [*(f"coreml fp16 {device}" for device in GPU_FIRST), *ON_ONNX]),
        (15, {"compute_units": "cpuOnly"}, ["coreml fp16 cpuOnly", *ON_ONNX]),
    ],
)
def test_fallbacks_run_from_what_was_asked_for_to_the_surest(monkeypatch, macos, options, expected):
    monkeypatch.setattr(coreml, "macos_version", lambda: macos)
    assert order(**options) == expected


def test_a_backend_needs_only_its_entry_in_the_registry(monkeypatch):
    class Faster(OnnxBackend):
        name, precisions = "faster", ("int8",)

        def fallbacks(self, precision, device):
            return []

    monkeypatch.setitem(BACKENDS, Faster.name, Faster())
    assert order() == order(runtime="faster") == ["faster int8 cpuOnly", *ON_ONNX]
    assert order(runtime="onnx") == ON_ONNX
