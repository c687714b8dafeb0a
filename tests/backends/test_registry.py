"""Everything outside `backends/` reaches a runtime through the registry."""

import ast
import re
from pathlib import Path

import pytest

import wordspan
from support.models import COHERE, PARAKEET
from support.servers import run_cli
from support.tokens import GRANITE
from wordspan.backends import BACKENDS, coreml, native
from wordspan.backends.onnx import OnnxBackend
from wordspan.bundles.source import locate
from wordspan.loading.candidates import LoadOptions, candidates

ON_ONNX = ["onnx int8 cpuOnly", "onnx fp32 cpuOnly"]
ON_NATIVE, AVX2 = ["native int8 cpuOnly", *ON_ONNX], ("avx2", "fma", "bmi2")
GPU_FIRST = "cpuAndGPU", "cpuAndNeuralEngine", "cpuOnly"


@pytest.fixture(autouse=True)
def processor(monkeypatch):
    """Sets its flags. At first it has none, like a Mac's."""

    def with_flags(*flags):
        monkeypatch.setattr(native, "processor_flags", lambda: frozenset(flags))

    monkeypatch.setattr(native.library, "path", lambda: Path(__file__))
    with_flags()
    return with_flags


def order(model=GRANITE.name, **options):
    bundles = candidates(locate(model), LoadOptions(model, **options))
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


@pytest.mark.parametrize(
    ("flags", "options", "expected"),
    [
        (AVX2, {}, ON_NATIVE),
        (AVX2, {"model": PARAKEET}, ON_NATIVE),
        (AVX2, {"precision": "int8"}, ON_NATIVE),
        (AVX2, {"precision": "fp32"}, ON_ONNX[1:]),
        (AVX2, {"runtime": "onnx"}, ON_ONNX),
        (AVX2, {"model": COHERE}, ON_ONNX[1:]),  # Nobody has measured it in int8.
        (("avx", "fma"), {}, ON_ONNX),
        ((*AVX2, "avx_vnni"), {}, ON_ONNX),
        ((*AVX2, "avx512bw"), {}, ON_ONNX),
        ((*AVX2, "avx512bw", "avx512_vnni"), {"runtime": "native"}, ON_NATIVE),
    ],
)
def test_auto_takes_the_native_backend_where_avx2_is_the_best_there_is(
    monkeypatch, processor, flags, options, expected
):
    monkeypatch.setattr(coreml, "macos_version", lambda: 0)
    processor(*flags)
    assert order(**options) == expected


def test_the_native_backend_is_refused_where_it_cannot_run(processor, tmp_path):
    with pytest.raises(
        wordspan.OptionError, match="only on Linux on an x86-64 processor with AVX2"
    ):
        order(runtime="native")
    processor(*AVX2)
    with pytest.raises(wordspan.OptionError, match="precision"):
        order(runtime="native", precision="fp32")
    done = run_cli("build", GRANITE.name, "--target", "native", "--out", tmp_path)
    assert done.returncode == 2
    assert "onnx" in done.stderr


def test_a_backend_needs_only_its_entry_in_the_registry(monkeypatch):
    class Faster(OnnxBackend):
        name, precisions = "faster", ("int8",)

        def fallbacks(self, precision, device):
            return []

    monkeypatch.setitem(BACKENDS, Faster.name, Faster())
    assert order() == order(runtime="faster") == ["faster int8 cpuOnly", *ON_ONNX]
    assert order(runtime="onnx") == ON_ONNX
