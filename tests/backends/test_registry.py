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
from wordspan.backends.native.library import INSTRUCTION_SETS, InstructionSet
from wordspan.backends.onnx import OnnxBackend
from wordspan.bundles.source import locate
from wordspan.loading.candidates import LoadOptions, candidates

ON_ONNX = ["onnx int8 cpuOnly", "onnx fp32 cpuOnly"]
AVX2, AVX512, AMX = (
    INSTRUCTION_SETS[name].flags.split() for name in ("avx2", "avx512_vnni", "amx")
)
GPU_FIRST = "cpuAndGPU", "cpuAndNeuralEngine", "cpuOnly"


@pytest.fixture(autouse=True)
def processor(monkeypatch):
    """Sets its flags. At first it has none, like a Mac's."""

    def with_flags(*flags):
        monkeypatch.setattr(native, "processor_flags", lambda: frozenset(flags))

    monkeypatch.setattr(InstructionSet, "path", Path(__file__))
    with_flags()
    return with_flags


def order(model=GRANITE.name, **options):
    bundles = candidates(locate(model), LoadOptions(model, **options))
    return [f"{bundle.runtime} {bundle.precision} {bundle.device}" for bundle in bundles]


def on_native(*devices):
    return [*(f"native int8 {device}" for device in devices), *ON_ONNX]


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
        (AVX2, {}, on_native("avx2")),
        (AVX2, {"model": PARAKEET}, on_native("avx2")),
        (AVX2, {"precision": "int8"}, on_native("avx2")),
        (AVX2, {"precision": "fp32"}, ON_ONNX[1:]),
        (AVX2, {"runtime": "onnx"}, ON_ONNX),
        (AVX2, {"model": COHERE}, ON_ONNX[1:]),  # Nobody has measured it in int8.
        (("avx", "fma"), {}, ON_ONNX),
        ((*AVX2, "avx_vnni"), {}, on_native("avx_vnni")),
        ((*AVX2, "avx512bw"), {}, on_native("avx2")),
        ((*AVX512, "avx_vnni"), {}, on_native("avx512_vnni")),
        (AMX, {}, on_native("amx", "avx512_vnni")),
        (("asimd", "asimddp"), {}, on_native("dotprod")),
        (("asimd",), {}, ON_ONNX),
    ],
)
def test_auto_tries_the_best_instructions_that_the_processor_has(
    monkeypatch, processor, flags, options, expected
):
    monkeypatch.setattr(coreml, "macos_version", lambda: 0)
    processor(*flags)
    assert order(**options) == expected


def test_a_variable_names_other_instructions(monkeypatch, processor):
    monkeypatch.setattr(coreml, "macos_version", lambda: 0)
    processor(*AVX512)
    monkeypatch.setenv("WORDSPAN_KERNELS", "avx2")
    assert order() == on_native("avx2", "avx512_vnni")
    monkeypatch.setenv("WORDSPAN_KERNELS", "sse")
    with pytest.raises(wordspan.OptionError, match="WORDSPAN_KERNELS must be amx, "):
        order()


def test_the_native_backend_is_refused_where_it_cannot_run(processor, tmp_path):
    with pytest.raises(wordspan.OptionError, match="only on Linux, on x86-64 with AVX2"):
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
