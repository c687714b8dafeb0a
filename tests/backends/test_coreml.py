"""Core ML, as far as any machine can take it.

Saved packages are reloaded and run by a float16 interpreter, through our real runtime code. Only
Apple's compile and predict calls are replaced. test_on_mac.py runs the real ones.
"""

import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import fake_coreml
from support.checkpoints import (
    digits,
    digits_cohere,
    edit_json,
    expected_rows,
    random_granite,
    writable_copy,
)
from support.interpreter import Package
from support.media import speech
from support.models import PARAKEET, Bucketed, need_weights, on_onnx, read_16k
from support.servers import on_a_mac, run_cli, running_server
from support.speech import speech_set, word_errors
from wordspan.audio.sample import PATH
from wordspan.audio.windows import Window
from wordspan.backends.coreml.emitter import emit
from wordspan.bundles import integrity
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.manifest import read_bundle_manifest
from wordspan.bundles.source import catalogue
from wordspan.families.granite.driver import CtcDriver
from wordspan.inference.check import self_check
from wordspan.inference.model import Model
from wordspan.options import Options


def build(model, out):
    done = run_cli("build", model, "--target", "coreml", "--out", out)
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A random Granite whose first activations are as large as Parakeet's, and its bundle."""
    folder = tmp_path_factory.mktemp("tiny")
    checkpoint = random_granite(folder / "tiny", loudness=3000)
    return checkpoint, build(checkpoint, folder / "bundle")


@pytest.fixture
def mac(tmp_path):
    """Runs the command on a stand-in Mac with an empty cache. `events` is what Core ML saw."""

    def run(*args, **settings):
        return run_cli(*args, env=run.env(**settings))

    def events(kind):
        lines = [line.split() for line in (tmp_path / "events").read_text().splitlines()]
        return [line[1:] for line in lines if line[0] == kind]

    cache = {"WORDSPAN_CACHE": str(tmp_path / "cache")}
    run.env, run.events = lambda **s: on_a_mac(tmp_path / "events", **s) | cache, events
    return run


def test_a_mac_builds_compiles_and_transcribes_the_digits(mac):
    rows = expected_rows(digits())
    with running_server("--model", digits(), env=mac.env()) as server:
        [model] = server.client.get("/ready").json()["models"]
        texts = [server.transcribe(row["audio"].read_bytes())["text"] for row in rows]
    assert list(model.values()) == ["digits-tdt", "coreml", "fp16", "cpuAndNeuralEngine", [], []]
    assert texts == [row["text"] for row in rows]
    assert mac.events("compile") == [["digits-tdt_encoder.mlmodelc"], ["digits-tdt_step.mlmodelc"]]
    assert {tuple(event[1:]) for event in mac.events("load")} == {
        (function, "CPU_AND_NE") for function in ("t512", "t1536", "t3072", "main")
    }


@pytest.fixture(scope="module")
def cohere_folder(tmp_path_factory):
    return build(digits_cohere(), tmp_path_factory.mktemp("cohere") / "bundle")


@pytest.fixture
def cohere(cohere_folder, tmp_path, monkeypatch):
    """The bundle, on a stand-in for Core ML in this process."""
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    return Bundle("digits", read_bundle_manifest(cohere_folder), cohere_folder)


@pytest.mark.parametrize("count", [3, pytest.param(12, marks=pytest.mark.slow)])
def test_cohere_in_float16_writes_what_transformers_does(cohere, count):
    model, every_row = Model(cohere, threads=1), expected_rows(digits_cohere())
    for rows in (every_row[prompt::4][:count] for prompt in range(4)):
        options = Options(rows[0]["language"], punctuation=rows[0]["punctuation"])
        windows = tuple(Window(0, read_16k(row["audio"])) for row in rows)
        results = model.recognize(windows, options)
        texts = ["".join(token.text for token in result.tokens).strip() for result in results]
        assert texts == [row["text"] for row in rows]


@pytest.mark.slow
def test_coheres_self_check_decodes_the_clip_alike_in_every_bucket(cohere, monkeypatch):
    def run(package, function, inputs, run=Package.run):
        outputs = run(package, function, inputs)
        if "logits" in outputs:
            chosen.setdefault(function, []).append(outputs["logits"][0].argmax())
        return outputs

    chosen = {}
    monkeypatch.setattr(Package, "run", run)
    self_check(cohere)
    assert chosen == dict.fromkeys(["t512", "t1536", "t3504"], chosen["t512"])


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


def test_buckets_share_their_weights_and_stay_within_what_the_neural_engine_takes(tiny):
    checkpoint, bundle = tiny
    package = Package(bundle / "tiny_encoder.mlpackage")
    [weights] = bundle.rglob("weight.bin")
    assert weights.stat().st_size < 0.75 * (checkpoint / "model.safetensors").stat().st_size
    assert [f.name for f in package.spec.description.functions] == ["t512", "t1536", "t3072"]
    ops = [op for function in package.functions.values() for op in function.operations]
    assert max(var.rank for op in ops for var in op.outputs) <= 4
    assert not list(bundle.glob("*.mlmodelc"))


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


def test_compiling_is_cached_by_content_os_build_and_device(mac, tiny, tmp_path):
    def compilations(bundle, **machine):
        assert mac("pull", bundle, **machine).returncode == 0
        return len(mac.events("compile"))

    copy = writable_copy(tiny[1], tmp_path / "copy")
    assert compilations(tiny[1]) == compilations(copy) == 1
    assert compilations(copy, os_build="25A354") == 2
    assert compilations(copy, model="Mac14,2") == 3
    with next(copy.rglob("weight.bin")).open("ab") as weights:
        weights.write(bytes(64))
    integrity.record(copy)  # Other weights, and no damage.
    assert compilations(copy) == 4


def test_two_processes_at_once_compile_once(mac, tiny):
    with ThreadPoolExecutor(2) as processes:
        runs = list(processes.map(lambda _: mac("pull", tiny[1], compile_s=3), range(2)))
    assert [run.returncode for run in runs] == [0, 0]
    assert len(mac.events("compile")) == 1


def test_a_setting_overrides_the_manifests_compute_units(mac, tiny):
    assert "cpuOnly" in mac("verify", tiny[1], "--compute-units", "cpuOnly").stdout
    assert {event[2] for event in mac.events("load")} == {"CPU_ONLY"}


def test_a_crash_in_the_first_prediction_falls_back_once_and_says_so(mac, tiny):
    faults = "CPU_AND_NE=abort,CPU_AND_GPU=nan"
    with running_server("--model", tiny[1], env=mac.env(faults=faults)) as server:
        [model] = server.client.get("/ready").json()["models"]
        assert server.transcribe(PATH.read_bytes())["model"] == "bundle"
        assert "(cpuAndNeuralEngine) in fp16 failed" in server.log
    assert model["device"] == "cpuOnly"
    assert ["Killed" in model["fallbacks"][0], "not finite" in model["fallbacks"][1]] == [True] * 2

    loads = len(mac.events("load"))
    assert mac("transcribe", PATH, "--model", tiny[1], faults=faults).returncode == 0
    assert {event[2] for event in mac.events("load")[loads:]} == {"CPU_ONLY"}
    assert "cpuAndNeuralEngine" in mac("verify", tiny[1]).stdout  # The fault has passed.


def test_when_every_device_fails_onnx_runtime_in_fp32_takes_over(mac, tiny):
    done = mac("verify", tiny[0], "--compute-units", "cpuOnly", faults="CPU_ONLY=abort")
    assert (done.returncode, "onnx in fp32" in done.stdout) == (1, True)
    assert "figures of a fallback" in done.stderr


def test_catalogue_weights_must_recognise_the_built_in_clip(mac, tiny, tmp_path):
    impostor = writable_copy(tiny[1], tmp_path / "impostor")
    for key in ("source", "revision"):
        edit_json(impostor / "manifest.json", key, getattr(catalogue()["granite-5-ctc"], key))
    done = mac("pull", impostor, "--compute-units", "cpuOnly")
    assert done.returncode == 1
    assert "heard the built-in clip as" in done.stderr.splitlines()[-1]


@pytest.mark.skipif(platform.system() == "Darwin", reason="this is a Mac")
def test_a_core_ml_bundle_elsewhere_gets_a_clear_message(tiny):
    done = run_cli("serve", "--model", tiny[1], "--runtime", "auto")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "only on a Mac" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("model", ["granite-5-ctc", PARAKEET])
def test_the_real_packages_transcribe_as_fp32_does(mac, model):
    def errors(done):
        assert done.returncode == 0, done.stderr
        assert "failed" not in done.stderr
        texts = done.stdout.splitlines()
        return sum(word_errors(row["text"], text) for row, text in zip(rows, texts, strict=True))

    need_weights(model)
    rows = speech_set("librispeech")[::8]
    args = "transcribe", "--model", model, *(row["audio"] for row in rows)
    fp16, fp32 = errors(mac(*args)), errors(run_cli(*args, "--precision", "fp32"))
    print(f"{model}: {fp16} word errors in fp16 and {fp32} in fp32, in {len(rows)} utterances")
    assert mac.events("load")
    assert fp16 <= fp32 + 2
