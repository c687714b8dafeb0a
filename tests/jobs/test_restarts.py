"""Jobs on servers that crash, stop, are upgraded or have replicas."""

import json
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from support.jobs import (
    INITDB,
    direct,
    ended,
    get,
    in_windows,
    listed,
    post,
    postgres,
    result,
    submit,
)
from support.servers import COMMAND, python_path, refusal, running_server, wait_for
from wordspan.audio.sample import PATH, TEXT
from wordspan.jobs.store import VERSION

CLIP = PATH.read_bytes()
STORES = Path(__file__).with_name("stores")


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def start(toy, data):
    return partial(running_server, "--model", toy, "--workers", 1, "--data-dir", data)


def windows_of(data):
    return {path: path.stat().st_ino for path in data.glob("jobs/*/work/window-*")}


def stop(server, how=signal.SIGKILL):
    server.process.send_signal(how)
    assert server.process.wait(60) == (0 if how == signal.SIGTERM else -how)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "fields"),
    [
        (signal.SIGKILL, {}),
        (signal.SIGTERM, {"speakers": "auto", "keywords": "Everyword"}),
        (signal.SIGKILL, {"text": " ".join([TEXT] * 12)}),
    ],
)
def test_a_job_goes_on_from_its_finished_windows(data, how, fields):
    audio = in_windows(12)
    with running_server("--data-dir", data) as first:
        job_id = submit(first, audio, **fields)
        wait_for(lambda: get(first, job_id)["done_s"] > 30)
        stop(first, how)
    kept = windows_of(data)
    assert 3 <= len(kept) < 12
    with running_server("--data-dir", data) as second:
        assert get(second, job_id)["done_s"] > 30
        wait_for(lambda: len(windows_of(data)) > len(kept))
        assert windows_of(data).items() > kept.items()
        route = "/align" if "text" in fields else "/transcribe"
        assert result(second, job_id) == direct(second, audio, route, **fields)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_released_store_opens(data, version):
    shutil.copytree(STORES / str(version), data)
    [window] = windows_of(data)
    window.write_text(window.read_text().replace("Every", "Kept"))
    [answer] = (path.read_bytes() for path in data.glob("jobs/*/answer.json"))
    with running_server("--data-dir", data, "--workers", 1) as server:
        half_done, done = listed(server)["data"]
        assert (done["status"], done["file"]) == ("done", "sample.wav")
        assert result(server, done["id"], format="json") == answer
        assert result(server, done["id"]).decode().splitlines()[2] == "Every word has"
        assert submit(server, CLIP, key="sample", format="srt", line_width=20) == done["id"]
        text = json.loads(result(server, half_done["id"]))["text"]
        assert text == f"{TEXT.replace('Every', 'Kept')} {TEXT}"


@pytest.mark.slow
def test_a_store_of_a_later_release_is_left_alone(start, data):
    data.mkdir()
    (data / "store.json").write_text(json.dumps({"version": VERSION + 1}))
    with start() as server:
        assert "later release" in refusal(post(server, CLIP), 503)["message"]
        assert server.transcribe(CLIP)["duration"] > 0
    assert not (data / "jobs.sqlite").exists()


@pytest.mark.slow
def test_a_job_waits_for_a_server_with_its_model_and_outlives_its_database(start, data):
    with start() as first:
        done = result(first, done_id := submit(first, CLIP))
        with first.paused_workers():
            job_id = submit(first, CLIP)
            stop(first)
    (data / "jobs.sqlite").unlink()
    with running_server("--data-dir", data) as other:
        result(other, submit(other, CLIP))
        assert get(other, job_id)["status"] == "queued"
    with start() as second:
        assert result(second, job_id) == result(second, done_id) == done
        assert len(listed(second)["data"]) == 3


@pytest.mark.slow
def test_a_file_that_kills_workers_fails_alone(start, tmp_path):
    faults = Path(__file__).parents[1] / "support/faults"
    env = {"PYTHONPATH": python_path(faults), "FAULTS_LOCK": str(tmp_path / "absent")}
    with start(env=env) as server:
        fatal, other = submit(server, in_windows(2), language="en"), submit(server, in_windows(3))
        assert "3 times" in ended(server, fatal)["error"]["message"]
        assert result(server, other) == direct(server, in_windows(3))
        assert server.metric("wordspan_worker_restarts_total") <= 4


@pytest.mark.slow
@pytest.mark.skipif(not INITDB, reason="Postgres is not installed")
def test_two_servers_on_postgres_drain_one_queue_though_one_is_killed(start):
    files = [in_windows(4, seed) for seed in range(12)]
    with postgres() as url, start("--jobs-database", url) as a, start("--jobs-database", url) as b:
        with a.paused_workers(), b.paused_workers():
            ids = [submit(a, file) for file in files]
            wait_for(lambda: len(listed(b, status="running")["data"]) == 4)
            stop(a)
        expected = [direct(b, file) for file in files]
        assert [result(b, job_id) for job_id in ids] == expected
        with start("--jobs-database", url) as again:
            assert [result(again, job_id) for job_id in ids] == expected
            assert again.client.delete(f"/jobs/{ids[0]}").status_code == 204
        assert len(listed(b)["data"]) == 11


@pytest.mark.slow
def test_a_database_that_is_down_breaks_only_jobs_and_its_password_stays_secret(start):
    with start("--jobs-database", "postgresql://user:hunter2@127.0.0.1:9/jobs") as server:
        error = refusal(post(server, CLIP), 503)
        assert server.transcribe(CLIP)["duration"] > 0
        assert "database" in error["message"]
        assert "hunter2" not in error["message"] + server.log


@pytest.mark.slow
def test_the_command_outlasts_a_restart_and_leaves_no_job(start, tmp_path):
    (file := tmp_path / "long.wav").write_bytes(audio := in_windows(14))
    with start() as first, first.paused_workers():
        args = "transcribe", file, "--format", "json", "--server", first.client.base_url
        command = subprocess.Popen([*COMMAND, *map(str, args)], stdout=subprocess.PIPE)
        [job] = wait_for(lambda: listed(first, status="running")["data"])
        stop(first)
    with start("--port", first.port) as second:
        assert json.loads(command.communicate()[0]) == json.loads(direct(second, audio))
        assert (command.returncode, job["file"], listed(second)["data"]) == (0, "long.wav", [])


@pytest.mark.slow
def test_the_command_sends_a_request_where_jobs_cannot_be_kept(start, tmp_path):
    (file := tmp_path / "long.wav").write_bytes(audio := in_windows(14))
    with start("--max-data-gb", 0.001) as server:
        args = "transcribe", file, "--format", "json", "--server", server.client.base_url
        printed = subprocess.check_output([*COMMAND, *map(str, args)])
        assert json.loads(printed) == json.loads(direct(server, audio))
