"""Files that are damaged after they were built."""

import os
from pathlib import Path

import psutil
import pytest

from support.servers import run_cli, running_server
from wordspan.audio.sample import PATH
from wordspan.bundles.integrity import SAMPLE_BYTES


def weights(folder):
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


def zeroed(content):
    return (
        content[: len(content) // 2]
        + bytes(len(content) // 10)
        + content[len(content) // 2 + len(content) // 10 :]
    )


def between_samples(content):
    at = len(content) // 2 + SAMPLE_BYTES // 2 + 100
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def cut(content):
    return content[: len(content) // 2]


def damage(path, how):
    """As a disk would, leaving its time as it was."""
    stat = path.stat()
    path.write_bytes(how(path.read_bytes()))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.fixture
def cached(toy, tmp_path):
    env = {"WORDSPAN_CACHE": str(tmp_path)}
    path = weights(Path(run_cli("pull", toy, env=env).stdout.strip()))
    return env, path, path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("how", [zeroed, cut])
def test_a_damaged_cache_is_rebuilt_at_the_start_and_for_a_new_worker(toy, cached, how):
    env, path, whole = cached
    damage(path, how)
    with running_server("--model", toy, "--workers", 1, env=env) as server:
        assert path.read_bytes() == whole
        answer, worker = server.transcribe(PATH.read_bytes()), server.workers()[0]["pid"]
        damage(path, how)
        psutil.Process(worker).kill()
        assert server.transcribe(PATH.read_bytes()) == answer
        assert server.log.count(f"is damaged ({path.name} has") == 2


@pytest.mark.slow
def test_a_new_worker_notices_a_single_wrong_byte(toy, cached):
    env, path, whole = cached
    with running_server("--model", toy, "--workers", 1, env=env) as server:
        answer = server.transcribe(PATH.read_bytes())
        damage(path, between_samples)
        psutil.Process(server.workers()[0]["pid"]).kill()
        assert server.transcribe(PATH.read_bytes()) == answer
    assert path.read_bytes() == whole


@pytest.mark.parametrize("command", ["pull", pytest.param("verify", marks=pytest.mark.slow)])
def test_pull_and_verify_find_a_single_wrong_byte(toy, cached, command):
    env, path, whole = cached
    damage(path, between_samples)
    done = run_cli(command, toy, env=env)
    assert (done.returncode, path.read_bytes()) == (0, whole)
    assert "is damaged" in done.stderr


@pytest.mark.slow
def test_a_users_damaged_bundle_is_refused_by_name_and_left_alone(toy, tmp_path):
    run_cli("build", toy, "--target", "onnx", "--out", bundle := tmp_path / "mine")
    assert run_cli("transcribe", PATH, "--model", bundle).returncode == 0
    damage(path := weights(bundle), zeroed)
    damaged, done = path.read_bytes(), run_cli("transcribe", PATH, "--model", bundle)
    assert (done.returncode, path.read_bytes()) == (1, damaged)
    assert f"The bundle {bundle} is damaged: {path.name} has changed" in done.stderr
