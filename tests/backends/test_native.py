"""The native backend as a whole: its graphs against ONNX Runtime's, and falling back to that."""

import json
import shutil
import threading
from collections import Counter

import numpy as np
import psutil
import pytest

import wordspan
from support.checkpoints import digits, digits_cohere, expected_rows, random_granite
from support.kernels import EMULATED, REAL, opened
from support.models import Bucketed, needs_native, on_onnx
from support.servers import python_path, run_cli, running_server, wait_for
from support.speech import SUPPORT
from wordspan.audio.sample import PATH, TEXT
from wordspan.backends.base import PredictionError
from wordspan.backends.native import loading
from wordspan.backends.native.library import INSTRUCTION_SETS, InstructionSet
from wordspan.backends.native.loading import LoadedKernels
from wordspan.families.base import encode
from wordspan.inference.model import Model
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare
from wordspan.options import DEFAULT_MODEL

pytestmark = needs_native


def on_native(model):
    bundle = prepare(LoadOptions(str(model), "native"))
    assert (bundle.runtime, bundle.fallbacks) == ("native", ())
    return Model(bundle, threads=2)


@pytest.mark.parametrize("family", ["granite", "parakeet", "cohere"])
def test_each_familys_encoder_is_close_to_fp32_at_any_length_and_padding(family, toy):
    checkpoint = {"granite": lambda: toy, "parakeet": digits, "cohere": digits_cohere}[family]()
    models = on_native(checkpoint), on_onnx(checkpoint, "fp32")
    ours, exact = (model.resources.sessions["encoder"] for model in models)
    for frames in (1, 2, 7, 17, 97, 384):
        shape = 8 * frames - (family != "granite") * 3, models[0].spec.feature_width
        features = np.random.default_rng(frames).standard_normal(shape, np.float32)
        found, expected = (encode(session, features, frames) for session in (ours, exact))
        assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected - expected.mean())
        padded = encode(Bucketed(ours, (3072,)), features, frames)
        assert np.linalg.norm(padded - found) < 0.05 * np.linalg.norm(expected - expected.mean())


@pytest.mark.parametrize("checkpoint", [digits, digits_cohere])
def test_the_small_trained_models_give_transformers_text(checkpoint):
    transcriber = wordspan.Transcriber(on_native(checkpoint()))
    for row in expected_rows(checkpoint())[:12]:
        options = {key: row[key] for key in ("language", "punctuation") if key in row}
        assert transcriber.transcribe(row["audio"], **options).text == row["text"]


@pytest.mark.parametrize("fixture", ["native_transcriber", "native_parakeet_transcriber"])
def test_the_real_encoders_are_fused_and_compute_each_product_once(fixture, request):
    def flat(program):
        for step in program["steps"]:
            yield from flat(step["body"]) if step["body"] else [step]

    model = request.getfixturevalue(fixture)._model
    package = model.bundle.folder / model.bundle.manifest.encoder.package
    steps = list(flat(json.loads(package.read_bytes())["program"]))
    ops, layers = Counter(step["op"] for step in steps), model.spec.arch.enc_layers
    assert (ops["attention"], ops["matmul"]) == (layers, 0)
    assert layers * 11 < ops["linear"] <= layers * 11 + 4
    floats = [s for s in steps if s["op"] == "transform" and "quantizes" not in s["attributes"]]
    assert len(floats) <= layers + 1  # A block's last norm, which is the next one's residual.
    assert sum("residual" in step["operands"] for step in steps) >= 4 * layers


def test_threads_of_a_program_may_share_a_model_and_no_helper_outlives_its_run(native_transcriber):
    session = native_transcriber._model.resources.sessions["encoder"]
    features, found = np.random.default_rng(0).standard_normal((3, 160, 160), np.float32), {}
    before = psutil.Process().num_threads()

    def run(index):
        found[index] = encode(session, features[index], 20)

    threads = [threading.Thread(target=run, args=[index]) for index in range(3)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert all(np.array_equal(found[i], encode(session, features[i], 20)) for i in range(3))
    with pytest.raises(PredictionError, match="shape"):
        encode(session, features[0, :, :7], 20)
    wait_for(lambda: psutil.Process().num_threads() <= before, timeout_s=30)


def test_a_server_says_that_it_is_native_and_its_workers_share_the_weights(native_transcriber):
    with running_server("--runtime", "native", "--workers", 2) as server:
        server.wait_for_all_workers()
        [model] = server.client.get("/ready").json()["models"]
        assert (model["runtime"], model["precision"], model["fallbacks"]) == ("native", "int8", [])
        assert model["device"] == REAL[0]
        answer = server.transcribe(PATH.read_bytes())
        assert answer == native_transcriber.transcribe(PATH).to_dict()
        assert answer["text"] == TEXT
        for worker in server.workers():
            areas = psutil.Process(worker["pid"]).memory_maps()
            [weights] = [area for area in areas if area.path.endswith(".weights")]
            assert weights.shared_clean + weights.shared_dirty > 4e8 > weights.anonymous == 0
            assert not any("onnxruntime" in area.path for area in areas)


@pytest.fixture
def cold(tmp_path):
    """Transcribes with a small model and an empty cache."""

    def run(*flags, **env):
        env = {"WORDSPAN_CACHE": str(tmp_path / "cache"), "WORDSPAN_RUNTIME": "native"} | env
        return run_cli("transcribe", PATH, "--model", tmp_path / "toy", *flags, env=env)

    random_granite(tmp_path / "toy")
    return run


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("slow", "times as fast as ONNX"),
        pytest.param("illegal", "Illegal instruction", marks=pytest.mark.slow),
        pytest.param("wrong", "results differ", marks=pytest.mark.slow),
    ],
)
def test_bad_kernels_give_way_to_onnx_runtime_and_are_not_tried_again(cold, fault, complaint):
    env = {"PYTHONPATH": python_path(SUPPORT / "bad_kernels"), "BAD_KERNELS": fault}
    flags = "--runtime", "auto", "--precision", "int8"
    first, second = cold(*flags, **env), cold(*flags, **env)
    assert first.returncode == second.returncode == 0, first.stderr
    [line] = [line for line in first.stderr.splitlines() if f"({REAL[0]}) in int8 failed" in line]
    assert complaint in line
    assert "Checking" not in second.stderr
    assert (complaint in second.stderr) == (fault != "slow")
    assert first.stdout == second.stdout


@pytest.mark.slow
@pytest.mark.parametrize("runtimes", [("auto", "native"), ("native", "auto")])
def test_a_race_is_run_for_auto_alone_whichever_starts_first(cold, runtimes):
    env = {"PYTHONPATH": python_path(SUPPORT / "bad_kernels"), "BAD_KERNELS": "slow"}
    for runtime in runtimes:
        log = cold("--runtime", runtime, "--precision", "int8", **env).stderr
        assert f"Checking toy on native ({REAL[0]})" in log
        assert ("times as fast" in log) == (runtime == "auto")


@pytest.mark.slow
def test_instructions_that_the_processor_lacks_give_way_to_its_best(cold):
    lacking = "amx" if "dotprod" in REAL else "dotprod"
    done = cold(WORDSPAN_KERNELS=lacking)
    assert f"({lacking}) in int8 failed" in done.stderr
    assert "This processor lacks" in done.stderr
    assert f"Checking toy on native ({REAL[0]})" in done.stderr


@pytest.mark.skipif("amx" in REAL or "avx2" not in REAL, reason="needs x86-64 without AMX")
def test_a_system_that_refuses_amx_is_not_given_a_tile_instruction(monkeypatch):
    monkeypatch.setattr(
        loading, "processor_flags", lambda: set(INSTRUCTION_SETS["amx"].flags.split())
    )
    with pytest.raises(wordspan.ModelError, match="refuses AMX"):
        loading.load("amx")


def test_a_pass_is_one_call_into_c(native_transcriber, monkeypatch):
    calls, run = [], LoadedKernels.run
    monkeypatch.setattr(LoadedKernels, "run", lambda *given: calls.append(run(*given)))
    encode(native_transcriber._model.resources.sessions["encoder"], np.ones((80, 160), "f"), 10)
    assert len(calls) == 1


@pytest.mark.parametrize("path", EMULATED)
def test_each_instruction_set_runs_a_whole_encoder(path, toy, monkeypatch):
    features = np.random.default_rng(0).standard_normal((8 * 37, 40), np.float32)
    expected = encode(on_onnx(toy, "fp32").resources.sessions["encoder"], features, 37)
    with opened(path) as kernels:
        monkeypatch.setattr(loading, "load", lambda name: kernels)
        found = encode(on_native(toy).resources.sessions["encoder"], features, 37)
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected - expected.mean())


@pytest.mark.slow
def test_a_cache_with_only_the_onnx_build_still_serves_offline(onnx_transcriber, tmp_path):
    """As after `pull` on another processor."""
    folder = onnx_transcriber._model.bundle.folder
    shutil.copytree(folder, tmp_path / folder.name)
    env = {"WORDSPAN_CACHE": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = run_cli("transcribe", PATH, "--runtime", "native", env=env)
    assert done.stdout == TEXT + "\n", done.stderr
    assert f"{DEFAULT_MODEL} on native ({REAL[0]}) in int8 failed: " in done.stderr


@pytest.mark.slow
def test_a_cache_that_is_pulled_here_also_serves_on_a_processor_without_avx2(cold, tmp_path):
    env = {"WORDSPAN_CACHE": str(tmp_path / "cache"), "WORDSPAN_RUNTIME": "auto"}
    pulled = run_cli("pull", tmp_path / "toy", "--precision", "int8", env=env)
    assert "-native-int8-" in pulled.stdout, pulled.stderr
    done = cold("--runtime", "onnx", "--precision", "int8")
    assert done.returncode == 0
    assert "Building" not in done.stderr


def test_an_install_without_the_kernels_refuses_the_runtime_by_name(monkeypatch, tmp_path):
    monkeypatch.setattr(InstructionSet, "path", tmp_path / "absent.so")
    with pytest.raises(wordspan.OptionError, match="an install that compiled its kernels"):
        wordspan.load(runtime="native")
