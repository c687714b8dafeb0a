"""Choosing a Mac's device, and leaving it when it fails. `support.fake_coreml` plays the Mac."""

import json
import re
import sys

import psutil
import pytest

from support.checkpoints import edit_json, writable_copy
from support.servers import run_cli, running_server
from wordspan.audio.sample import PATH
from wordspan.bundles import integrity
from wordspan.bundles.source import catalogue


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slow", "faster"),
    [
        pytest.param("CPU_AND_GPU", "cpuAndNeuralEngine", marks=pytest.mark.slow),
        ("CPU_AND_NE", "cpuAndGPU"),
    ],
)
def test_the_faster_device_is_kept_and_the_report_shows_both(mac, tiny, slow, faster):
    done = mac("verify", tiny[1], "--report", slow=slow)
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r"```text\n[^`]+```\n", done.stdout)
    for fact in (
        r"chip +Apple M4",
        r"system +macOS 15.1 \(24B83 Mac16,10\)",
        r"versions +wordspan .*coremltools 9",
        r"runs on .*9\d% neuralEngine",
        r"runs on .*9\d% gpu",
        r"load +[\d.]+ s",
        r"encoder +\S+ at 5 s, \S+ at 15 s, \S+ at 31 s",
        rf"device +{faster}\n",
        r"WER +[\d.]+%",
    ):
        assert re.search(fact, done.stdout), fact


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        pytest.param("cpu", "100% of its work fell to the CPU", marks=pytest.mark.slow),
        ("raise", "Unable to compute the prediction"),
        pytest.param(
            "unloadable", "Failed to build the model execution plan", marks=pytest.mark.slow
        ),
        pytest.param("hang", "had not finished after 20 s", marks=pytest.mark.slow),
    ],
)
def test_a_device_that_fails_gives_way_and_the_reason_is_kept(mac, tiny, fault, complaint):
    env = mac.env(faults=f"CPU_AND_NE={fault}") | {"WORDSPAN_CHECK_S": "20"}
    done = run_cli("verify", tiny[1], env=env)
    assert (done.returncode, "cpuAndGPU" in done.stdout) == (1, True)
    assert "may take minutes" in done.stderr
    assert complaint in done.stderr.splitlines()[-1]


def test_a_hang_ends_at_its_deadline_and_a_report_is_still_printed(mac, tiny):
    env = mac.env(faults="CPU_ONLY=hang") | {"WORDSPAN_CHECK_S": "3"}
    done = run_cli("verify", tiny[1], "--compute-units", "cpuOnly", "--report", env=env)
    assert (done.returncode, "had not finished after 3 s" in done.stdout) == (1, True)


@pytest.mark.slow
def test_a_device_that_raises_in_service_is_left_and_no_request_is_lost(mac, tiny, tmp_path):
    env = mac.env(faults="CPU_AND_NE=raise", faults_while=tmp_path / "broken")
    with running_server("--model", tiny[1], env=env) as server:
        before, [worker] = server.transcribe(PATH.read_bytes()), server.workers()
        (tmp_path / "broken").touch()
        assert server.transcribe(PATH.read_bytes()) == before
        [model] = server.client.get("/ready").json()["models"]
        assert not psutil.pid_exists(worker["pid"])
    assert model["device"] == "cpuAndGPU"
    assert "Unable to compute" in model["fallbacks"][0]


@pytest.mark.parametrize(("asked", "expected"), [(None, 1), (2, 2)])
def test_a_mac_has_one_worker_unless_more_are_asked_for(mac, tiny, asked, expected):
    script = f"""
from wordspan.serving import service
from wordspan.settings import Settings
from wordspan.pipeline import cores
cores.usable_cores = lambda: 16
print(len(service.Service(Settings(model=[{str(tiny[1])!r}], workers={asked})).workers.workers))
"""
    done = run_cli(env=mac.env(), command=(sys.executable, "-c", script))
    assert json.loads(done.stdout) == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="counts the bytes that Linux saw read")
def test_a_warm_start_reads_little_of_the_weights(mac, tiny, tmp_path):
    bundle = writable_copy(tiny[1], tmp_path / "large")
    with (bundle / "ballast.bin").open("wb") as file:
        file.truncate(300_000_000)
    integrity.record(bundle)
    flags = "--model", bundle, "--compute-units", "cpuOnly"
    assert mac("pull", *flags[1:]).returncode == 0
    with running_server(*flags, env=mac.env()) as server:
        processes = psutil.Process(server.process.pid), *server.children()
        assert sum(process.io_counters().read_chars for process in processes) < 300_000_000


@pytest.mark.slow
def test_a_setting_overrides_the_manifests_compute_units(mac, tiny):
    assert "cpuOnly" in mac("verify", tiny[1], "--compute-units", "cpuOnly").stdout
    assert {event[2] for event in mac.events("load")} == {"CPU_ONLY"}


@pytest.mark.slow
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


@pytest.mark.slow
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
