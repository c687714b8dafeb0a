"""Core ML, as far as any machine can take it.

Saved packages are reloaded and run by a float16 interpreter, through our real runtime code. Only
Apple's own calls are replaced. test_on_mac.py runs the real ones.
"""

import gc
import json
import platform
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from support import fake_coreml
from support.checkpoints import (
    digits,
    digits_cohere,
    expected_rows,
    writable_copy,
)
from support.interpreter import Package
from support.media import speech
from support.models import PARAKEET, Bucketed, on_onnx, read_16k
from support.servers import build_for_core_ml, run_cli, running_server
from support.speech import shared, speech_set, word_errors
from wordspan import Transcriber
from wordspan.audio.windows import Window
from wordspan.backends import BACKENDS
from wordspan.backends.coreml.emitter import emit
from wordspan.bundles import integrity
from wordspan.bundles.build import build
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.cache import ORIGIN_FILE
from wordspan.bundles.checkpoint import for_target
from wordspan.bundles.manifest import parse_manifest, read_bundle_manifest
from wordspan.bundles.source import catalogue, locate
from wordspan.families.attention.driver import AttentionDriver
from wordspan.families.granite.driver import CtcDriver
from wordspan.inference.model import Model
from wordspan.loading import check
from wordspan.loading.check import self_check
from wordspan.options import Options


@pytest.mark.slow
def test_a_mac_builds_compiles_and_transcribes_the_digits(mac):
    rows = expected_rows(digits())
    with running_server("--model", digits(), env=mac.env()) as server:
        [model] = server.client.get("/ready").json()["models"]
        texts = [server.transcribe(row["audio"].read_bytes())["text"] for row in rows]
    assert list(model.values())[:6] == [
        "digits-tdt",
        "coreml",
        "fp16",
        "cpuAndNeuralEngine",
        [],
        [],
    ]
    assert model["placement"]["neuralEngine"] > 0.95
    assert list(model["speeds"]) == ["5.12", "15.36", "30.72"]
    assert texts == [row["text"] for row in rows]
    assert mac.events("compile") == [["digits-tdt_encoder.mlmodelc"], ["digits-tdt_step.mlmodelc"]]
    assert {tuple(event[1:]) for event in mac.events("load")} == {
        *product(("t512", "t1536", "t3072"), ("CPU_AND_NE", "CPU_AND_GPU")),
        ("main", "CPU_ONLY"),
    }
    assert mac.events("plan") == [["t3072"]] * 2


@pytest.mark.slow
def test_int8_weights_are_half_the_size_and_give_the_same_digits(tmp_path, monkeypatch):
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    folder = build_for_core_ml(digits(), tmp_path / "int8", "--precision", "int8")
    model = Model(Bundle("digits", read_bundle_manifest(folder), folder), threads=1)
    for row in expected_rows(digits()):
        assert Transcriber(model).transcribe(row["audio"], language="en").text == row["text"]
    ops = Package(folder / "digits-tdt_encoder.mlpackage").functions["t512"].operations
    weights = [op.weight for op in ops if op.op_type == "linear"]
    in_int8 = [w for w in weights if w.op.op_type == "constexpr_blockwise_shift_scale"]
    assert len(in_int8) == len(weights) - 1  # The projection is sensitive.
    assert {(w.op.data.val.dtype.name, w.op.scale.shape[1]) for w in in_int8} == {("int8", 1)}


def test_a_device_that_gives_wrong_words_fails_its_self_check(tmp_path, monkeypatch):
    """The digit model passes for one of the catalogue, and a digit for the built-in clip."""
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    folder, row = shared("released/1e92481/digits-tdt-coreml"), expected_rows(digits())[0]
    clip = SimpleNamespace(TEXT=row["text"], read_sample=lambda: read_16k(row["audio"]))
    monkeypatch.setattr(check, "sample", clip)
    monkeypatch.setattr(check, "_repeated", check._padded)
    monkeypatch.setattr(check, "is_in_catalogue", lambda manifest: True)
    monkeypatch.setenv("STAND_IN_FAULTS", "CPU_AND_NE=wrong")
    bundle = Bundle("digits", read_bundle_manifest(folder), folder)
    assert "heard the built-in clip as" in self_check(bundle).failure
    assert self_check(replace(bundle, compute_units="cpuAndGPU")).failure is None


def test_granite_refuses_int8_weights(tiny, tmp_path):
    done = run_cli("build", tiny[0], "--target", "coreml", "--precision", "int8", "--out", tmp_path)
    assert (done.returncode, "many times slower in int8" in done.stderr) == (2, True)


@pytest.fixture(scope="module")
def cohere_folder(tmp_path_factory):
    return build_for_core_ml(digits_cohere(), tmp_path_factory.mktemp("cohere") / "bundle")


@pytest.fixture
def cohere(cohere_folder, tmp_path, monkeypatch):
    """The bundle, on a stand-in for Core ML in this process."""
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    return Bundle("digits", read_bundle_manifest(cohere_folder), cohere_folder)


@pytest.mark.parametrize("count", [3, pytest.param(12, marks=pytest.mark.slow)])
def test_cohere_in_float16_writes_what_transformers_does(cohere, count):
    model, every_row = Model(cohere, threads=1), expected_rows(digits_cohere())
    for rows in (every_row[prompt::4][:count] for prompt in range(4)):
        if not rows[0]["punctuation"]:  # Wordspan never sends that prompt.
            continue
        options = Options(language=rows[0]["language"])
        windows = tuple(Window(0, read_16k(row["audio"])) for row in rows)
        results = model.recognize(windows, options)
        texts = ["".join(token.text for token in result.tokens).strip() for result in results]
        assert texts == [row["text"] for row in rows]


@pytest.mark.slow
def test_coheres_self_check_decodes_the_clip_alike_in_every_bucket(cohere, monkeypatch):
    def decode(*args, decode=AttentionDriver.decode):
        found = decode(*args)
        chosen.append([token.id for token in found[0].tokens])
        return found

    chosen = []
    monkeypatch.setattr(AttentionDriver, "decode", decode)
    assert self_check(cohere).failure is None
    assert chosen[0]
    assert chosen == [chosen[0]] * 3


@pytest.mark.slow
def test_cohere_writes_the_same_in_int8(tmp_path, monkeypatch):
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    manifest = for_target(locate(str(digits_cohere())).manifest, BACKENDS["coreml"], "int8")
    (folder := tmp_path / "bundle").mkdir()
    build(manifest, digits_cohere(), folder)
    transcriber = Transcriber(Model(Bundle("digits", manifest, folder), threads=1))
    for row in expected_rows(digits_cohere())[:8:4]:
        assert transcriber.transcribe(row["audio"], language="en").text == row["text"]


def test_none_of_coheres_tokens_calls_core_ml(cohere, monkeypatch):
    """test_cohere.py counts the bytes at the real size."""
    crossed = fake_coreml.count_bytes(monkeypatch)
    transcript = Transcriber(Model(cohere, threads=1)).transcribe(
        expected_rows(digits_cohere())[4]["audio"], language="en"
    )
    assert (len(transcript.words) > 1, len(crossed)) == (True, 1)


def test_granite_in_float16_follows_float32_in_every_bucket(tiny):
    class Interpreted:
        def run(self, inputs):
            return package.run(f"t{len(inputs['mask'])}", inputs)

    checkpoint, bundle = tiny
    package, resources = (
        Package(bundle / "tiny_encoder.mlpackage"),
        on_onnx(checkpoint, "fp32").resources,
    )
    expected = CtcDriver(resources).log_probs(speech())
    for bucket in resources.spec.audio.buckets:
        resources.sessions["encoder"] = Bucketed(Interpreted(), (bucket,))
        np.testing.assert_allclose(CtcDriver(resources).log_probs(speech()), expected, atol=0.05)


def test_buckets_share_their_weights(tiny):
    checkpoint, bundle = tiny
    package = Package(bundle / "tiny_encoder.mlpackage")
    [weights] = bundle.rglob("weight.bin")
    assert weights.stat().st_size < 0.75 * (checkpoint / "model.safetensors").stat().st_size
    assert [f.name for f in package.spec.description.functions] == ["t512", "t1536", "t3072"]
    assert not list(bundle.glob("*.mlmodelc"))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["granite-5-ctc", PARAKEET])
def test_the_real_shapes_keep_to_the_neural_engines_limits(model, tmp_path):
    """Later layers repeat the first ones' shapes. A slow test has them all, with their values."""
    fields = catalogue()[model].fields()
    fields["arch"]["enc_layers"] = 1 + len(fields["arch"].get("subsample_layers", ()))
    build(manifest := parse_manifest(fields, model), locate(model).fetch(model), tmp_path)
    found = [Package(path).past_limits() for path in tmp_path.glob("*.mlpackage")]
    assert found == [[]] * len(manifest.artifacts.graphs)


def test_the_limits_catch_a_long_axis_and_a_large_value(tmp_path):
    def network(g):
        g.output("y", g.slice(g.reshape(g.input("x", [2, 9000]), [1, -1]), 1, 0, 5))

    emit({"main": network}, tmp_path / "long.mlpackage")
    package = Package(tmp_path / "long.mlpackage")
    package.run("main", {"x": np.full((2, 9000), 5000, np.float32)})
    assert package.past_limits() == [(1, 18_000), ("slice_by_index", 5000)]


def test_an_input_outlives_its_session(tiny, tmp_path, monkeypatch):
    def predict(model, data, predict=fake_coreml.CompiledMLModel.predict):
        inputs.extend(map(weakref.ref, data.values()))
        return predict(model, data)

    inputs, bundle = [], Bundle("tiny", read_bundle_manifest(tiny[1]), tiny[1])
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    monkeypatch.setattr(fake_coreml.CompiledMLModel, "predict", predict)
    Model(bundle, threads=1).recognize([Window(0, speech())], Options())
    gc.collect()
    assert inputs
    # No module holds one either, since the interpreter empties those as it exits.
    assert [gc.get_referrers(ref()) for ref in inputs if ref() is not None] == [[]] * len(inputs)


@pytest.mark.parametrize("peak", [0.2, 300, 10_000, 60_000])
def test_layer_norm_and_log_softmax_do_not_overflow(tmp_path, peak):
    def network(g):
        x, ones = g.input("x", [4, 1280]), np.ones(1280, np.float32)
        g.output("normed", g.layer_norm(x, ones, 0 * ones, 1e-5))
        g.output("logs", g.log_softmax(x * 0.25))

    x = (
        np.random.default_rng(0)
        .uniform(-peak, peak, (4, 1280))
        .astype(np.float16)
        .astype(np.float32)
    )
    x[0], x[1, 1:] = np.sign(x[0]) * peak, x[1, 1:] / 100
    emit({"main": network}, tmp_path / "ops.mlpackage")
    outputs = Package(tmp_path / "ops.mlpackage").run("main", {"x": x})
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(outputs["normed"], expected, rtol=0.01, atol=0.01)
    np.testing.assert_allclose(np.exp(outputs["logs"]).sum(axis=1), 1, atol=0.01)


@pytest.mark.slow
def test_compiling_is_cached_by_content_os_build_and_device(mac, tiny, tmp_path):
    def compilations(bundle, **machine):
        assert mac("pull", bundle, "--compute-units", "cpuOnly", **machine).returncode == 0
        return len(mac.events("compile"))

    copy = writable_copy(tiny[1], tmp_path / "copy")
    assert compilations(tiny[1]) == compilations(copy) == 1
    assert compilations(copy, os_build="25A354") == 2
    assert compilations(copy, model="Mac14,2") == 3
    with next(copy.rglob("weight.bin")).open("ab") as weights:
        weights.write(bytes(64))
    integrity.record(copy)  # Other weights, and no damage.
    assert compilations(copy) == 4
    origins = tmp_path.glob(f"cache/compiled-*/{ORIGIN_FILE}")
    makers = [json.loads(origin.read_bytes())["machine"] for origin in origins]
    assert sorted("Mac14,2" in maker for maker in makers) == [False, True]  # Its own are outdated.


@pytest.mark.slow
def test_two_processes_at_once_compile_once(mac, tiny):
    with ThreadPoolExecutor(2) as processes:
        runs = list(processes.map(lambda _: mac("pull", tiny[1], compile_s=3), range(2)))
    assert [run.returncode for run in runs] == [0, 0]
    assert len(mac.events("compile")) == 1


@pytest.mark.skipif(platform.system() == "Darwin", reason="this is a Mac")
def test_a_core_ml_bundle_elsewhere_gets_a_clear_message(tiny):
    done = run_cli("serve", "--model", tiny[1], "--runtime", "auto")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "only on a Mac" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "precision"), [("granite-5-ctc", "fp16"), (PARAKEET, "fp16"), (PARAKEET, "int8")]
)
def test_the_real_packages_keep_to_the_limits_and_transcribe_as_fp32_does(
    model, precision, tmp_path, monkeypatch
):
    def errors(loaded):
        texts = (Transcriber(loaded).transcribe(row["audio"]).text for row in rows)
        return sum(word_errors(row["text"], text) for row, text in zip(rows, texts, strict=True))

    rows = speech_set("librispeech")[::8]
    folder = build_for_core_ml(model, tmp_path / "bundle", "--precision", precision)
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    loaded = Model(Bundle(model, read_bundle_manifest(folder), folder), threads=1)
    ours, fp32 = errors(loaded), errors(on_onnx(model, "fp32"))
    print(f"{model}: {ours} word errors in {precision}, {fp32} in fp32, in {len(rows)} utterances")
    assert ours <= fp32 + 2
    loaded.recognize([Window(0, np.resize(speech(), 30 * 16_000))], Options())
    packages = [fake_coreml.cached_package(str(path)) for path in folder.glob("*.mlpackage")]
    fake_coreml.cached_package.cache_clear()
    assert all(package.peaks for package in packages)
    assert [package.past_limits() for package in packages] == [[]] * len(loaded.resources.sessions)
