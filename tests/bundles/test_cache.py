"""Downloading, building and the cache, when all goes well and when it doesn't."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wordspan
from support.checkpoints import random_granite
from support.servers import COMMAND, run_cli, running_server, wait_for
from wordspan.audio.sample import PATH, TEXT
from wordspan.bundles import cache
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare

WITHOUT_NETWORK = """
import os, sys
def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(99)
sys.addaudithook(refuse)
from wordspan.cli import main
main()
"""


@pytest.fixture
def nothing_cached(tmp_path):
    return {"HF_HUB_CACHE": str(tmp_path / "hub"), "WORDSPAN_CACHE": str(tmp_path / "bundles")}


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_cached_model_needs_neither_the_network_nor_its_download(transcriber, tmp_path, offline):
    env = {"HF_HUB_OFFLINE": offline, "HF_HUB_CACHE": str(tmp_path), "HOME": str(tmp_path)}
    done = run_cli("transcribe", PATH, env=env, command=(sys.executable, "-c", WITHOUT_NETWORK))
    assert (done.returncode, done.stdout) == (0, TEXT + "\n")
    assert list(tmp_path.iterdir()) == []  # ONNX Runtime's telemetry would leave a device id here.


@pytest.mark.slow
def test_a_model_that_cannot_be_reached_says_how_to_get_it(nothing_cached):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        done = run_cli("transcribe", PATH, env=nothing_cached | hub)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "`wordspan pull granite-5-ctc`" in done.stderr


def test_a_server_without_its_model_is_alive_and_says_why_it_is_not_ready(nothing_cached):
    with running_server(env=nothing_cached | {"HF_HUB_OFFLINE": "1"}, ready=False) as server:
        wait_for(lambda: server.client.get("/ready").json()["status"] == "failed")
        assert server.client.get("/health").status_code == 200
        for reply in (server.client.get("/ready"), server.client.post("/transcribe", content=b"x")):
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
            assert "wordspan pull" in reply.json()["error"]["message"]


@pytest.mark.slow
def test_a_build_that_is_killed_leaves_nothing_broken(transcriber, tmp_path):
    env = {"WORDSPAN_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen([*COMMAND, "pull"], env=os.environ | env) as building:
        wait_for(lambda: list(tmp_path.rglob("*.weights")))
        building.kill()
    assert "yes (" not in run_cli("models", env=env).stdout
    folder = Path(run_cli("pull", "granite-5-ctc", env=env).stdout.strip())
    portable = tmp_path.glob("granite-5-ctc-onnx-*")  # Beside a native build too.
    folders = {path for path in tmp_path.iterdir() if path.is_dir()}
    assert folders == {folder, *portable, *tmp_path.glob("packed-*")}
    assert run_cli("transcribe", PATH, env=env).stdout == TEXT + "\n"


def test_two_builders_at_once_build_once(tmp_path):
    filled, both_asked = [], threading.Barrier(2)

    def build(_):
        both_asked.wait()
        cache.create_once(tmp_path / "entry", lambda folder: filled.append(folder), {})
        return (tmp_path / "entry").is_dir()

    with ThreadPoolExecutor(2) as builders:
        assert all(builders.map(build, range(2)))
    assert len(filled) == 1


def test_a_build_that_fails_leaves_nothing_and_names_the_cause(tmp_path):
    def fill(folder):
        (folder / "half").write_text("...")
        raise OSError(28, "No space left on device")

    with pytest.raises(wordspan.ModelError, match=r"No space left.*WORDSPAN_CACHE"):
        cache.create_once(tmp_path / "entry", fill, {})
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_python_builds_a_damaged_entry_again(tmp_path):
    checkpoint = random_granite(tmp_path / "tiny")
    folder = prepare(LoadOptions(str(checkpoint), "onnx")).folder
    (folder / "tiny_encoder.weights").write_bytes(b"")
    assert wordspan.load(checkpoint, runtime="onnx").transcribe(PATH).model == "tiny"


def test_a_checkpoint_that_changes_is_built_again(tmp_path):
    choice = LoadOptions(str(random_granite(tmp_path / "tiny")), "onnx")
    first = prepare(choice)
    assert prepare(choice) == first
    shutil.rmtree(choice.model)
    random_granite(tmp_path / "tiny", loudness=2)
    assert prepare(choice).folder != first.folder
