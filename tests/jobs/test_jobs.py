"""`/jobs` on a server that stays up."""

import json
import resource
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from support.jobs import direct, ended, get, in_windows, listed, post, result, submit
from support.media import sndfile
from support.servers import half_sent, refusal, run_cli, running_server, wait_for
from wordspan.audio.sample import OTHER_VOICE, PATH, TEXT, read_sample
from wordspan.formats.registry import FORMATS

CLIP = PATH.read_bytes()
DIALOGUE = sndfile(np.concatenate([read_sample(), read_sample(OTHER_VOICE)]))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs") / "a folder?"


@pytest.fixture(scope="module")
def quick(toy, data):
    flags = "--model", toy, "--data-dir", data, "--max-queue", 1, "--max-data-gb", 0.01
    with running_server(*flags, "--workers", 1) as server:
        yield server


def test_a_job_gives_the_requests_answer_in_every_format(server):
    reply = post(server, DIALOGUE, speakers="auto", format="vtt", line_width=20)
    job = reply.json()
    assert (reply.status_code, reply.headers["location"]) == (202, f"/jobs/{job['id']}")
    assert (job["status"], job["file"], job["done_s"]) == ("queued", "talk.wav", 0)
    assert job["created_at"] == pytest.approx(time.time(), abs=60)
    answer = direct(server, DIALOGUE, speakers="auto")
    assert result(server, job["id"], format="json") == answer
    duration = json.loads(answer)["duration"]
    ending = {"status": "done", "done_s": duration, "duration": duration}
    assert get(server, job["id"]) == job | ending
    asked = {"speakers": "auto", "format": "vtt", "line_width": 20}
    assert result(server, job["id"]) == direct(server, DIALOGUE, **asked)
    for name in FORMATS.keys() - {"json"}:
        query = {"format": name, "line_width": 20, "title": "talk.wav"}
        converted = server.client.post("/subtitles", content=answer, params=query).content
        assert result(server, job["id"], format=name) == converted


def test_a_job_aligns_a_text_and_knows_voices(server):
    text = f"1\n00:01:00,000 --> 00:01:02,000\n<i>{TEXT}</i>\n"
    aligned = result(server, submit(server, CLIP, text=text), format="srt")
    assert aligned == direct(server, CLIP, "/align", text=text, format="srt")
    files = [("file", DIALOGUE), ("known_speaker_references", OTHER_VOICE.read_bytes())]
    job = server.client.post("/jobs", files=files, data={"known_speaker_names": "Bo"}).json()
    assert json.loads(result(server, job["id"]))["words"][-1]["speaker"] == "Bo"


@pytest.mark.parametrize(
    ("fields", "status", "param"),
    [
        ({"spans": "exact"}, 400, "spans"),
        ({"model": "other"}, 404, "model"),
        ({"language": "xx"}, 400, "language"),
        ({"format": "pdf"}, 400, "format"),
        ({"lines": 9}, 400, "lines"),
        ({"stream": True}, 400, "stream"),
        ({"speakers": "text"}, 400, "speakers"),
        ({"known_speaker_names": "Ana"}, 400, "known_speaker_references"),
        ({"text": " "}, 400, "text"),
        ({"text": "A text", "keywords": "text"}, 400, "keywords"),
        ({"webhook_url": "http://127.0.0.1:9/"}, 400, "webhook_url"),
    ],
)
def test_options_are_checked_at_once(quick, fields, status, param):
    before = listed(quick)
    assert refusal(post(quick, CLIP, **fields), status)["param"] == param
    assert listed(quick) == before


def test_a_job_that_fails_has_the_requests_error_and_no_result(quick):
    job = ended(quick, submit(quick, b"no audio"))
    assert job["status"] == "failed"
    assert job["error"] == refusal(quick.client.post("/transcribe", content=b"no audio"), 400)
    assert refusal(quick.client.get(f"/jobs/{job['id']}/result"), 409)["code"] == "job_failed"
    assert job in listed(quick, status="failed")["data"]
    assert "Traceback" not in quick.log


def test_a_key_gives_one_job_until_that_is_deleted(quick):
    with ThreadPoolExecutor(6) as clients:
        [job_id] = set(clients.map(lambda _: submit(quick, CLIP, key="k"), range(6)))
    result(quick, job_id)
    assert post(quick, CLIP, "k", "renamed.wav", spans="refined").json()["status"] == "done"
    for reply in (post(quick, DIALOGUE, "k"), post(quick, CLIP, "k", spans="frames")):
        assert job_id not in str(refusal(reply, 409))
    quick.client.delete(f"/jobs/{job_id}")
    assert ended(quick, submit(quick, DIALOGUE, key="k"))["id"] != job_id


def test_waiting_jobs_take_no_place_in_the_queue_and_are_counted(quick):
    with quick.paused_workers():
        ids = [submit(quick, CLIP) for _ in range(6)]
        wait_for(lambda: quick.metric("wordspan_jobs", status="running") == 2)
        assert refusal(quick.client.get(f"/jobs/{ids[0]}/result"), 409)["code"] == "job_not_done"
        assert quick.metric("wordspan_jobs", status="queued") == 4
        assert quick.metric("wordspan_oldest_job_age_seconds") > 0
        assert quick.metric("wordspan_queue_depth") == 0
        with half_sent(quick, CLIP, len(CLIP)):
            wait_for(lambda: quick.metric("wordspan_queue_depth"))
            ids.append(submit(quick, CLIP))
    assert len({result(quick, job_id) for job_id in ids}) == 1


def test_pages_hold_every_job_once_and_the_newest_first(quick):
    with ThreadPoolExecutor(8) as clients:
        ids = set(clients.map(lambda _: submit(quick, b"no audio"), range(40)))
    newest = submit(quick, CLIP)
    whole = [job["id"] for job in listed(quick, limit=1000)["data"]]
    assert whole[0] == newest
    assert set(whole[1:41]) == ids
    paged, page = [], {"has_more": True}
    while page["has_more"]:
        page = listed(quick, limit=7, after=paged[-1] if paged else "")
        paged += [job["id"] for job in page["data"]]
    assert paged == whole
    for query in ({"limit": 0}, {"status": "lost"}, {"after": "job_0"}, {"order": "asc"}):
        assert refusal(quick.client.get("/jobs", params=query), 400)["param"] in query


def test_the_command_lists_jobs(quick):
    job = ended(quick, submit(quick, CLIP, name="red\u202e.wav"))
    _, row, *_ = run_cli("jobs", env={"WORDSPAN_PORT": str(quick.port)}).stdout.splitlines()
    assert (row.split()[:2], row.split()[-1]) == ([job["id"], "done"], "red\\u202e.wav")
    lines = run_cli("jobs", "--server", quick.client.base_url, "--json", "--status", "done").stdout
    assert list(map(json.loads, lines.splitlines())) == listed(quick, status="done")["data"]


def stored(data):
    return b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())


@pytest.mark.parametrize("waits", [True, False])
def test_files_are_private_audio_goes_at_the_end_and_all_at_delete(quick, data, waits):
    audio, marks = in_windows(3, seed=1), [b"Zanzibar", b"Quixote"]
    with quick.paused_workers():
        job_id = submit(quick, audio, name="Zanzibar.wav", keywords="Quixote", key="private")
        assert all(mark in stored(data) for mark in [audio, *marks])
        assert not any(stat.S_IMODE(p.stat().st_mode) & 0o77 for p in [data, *data.rglob("*")])
        wait_for(lambda: get(quick, job_id)["status"] == "running")
        if not waits:
            assert quick.client.delete(f"/jobs/{job_id}").status_code == 204
    if waits:
        marks.append(result(quick, job_id))
        wait_for(lambda: not list(data.glob(f"jobs/{job_id}/work")))
        assert audio not in stored(data)
        assert quick.client.delete(f"/jobs/{job_id}").status_code == 204
    result(quick, submit(quick, CLIP))
    assert not any(mark in stored(data) for mark in [audio, *marks])
    assert not list(data.rglob(f"*{job_id}*"))
    for method, path in [("GET", ""), ("GET", "/result"), ("DELETE", "")]:
        refusal(quick.client.request(method, f"/jobs/{job_id}{path}"), 404)
    refusal(quick.client.get("/jobs/%2E%2E"), 404)
    assert job_id not in quick.log


def test_past_the_quota_a_job_is_refused_before_it_is_read_and_a_repeat_is_not(quick):
    large = CLIP + bytes(6_000_000)
    with quick.paused_workers():
        job_id = submit(quick, large, key="large")
        assert "--max-data-gb" in refusal(post(quick, large), 507)["message"]
        assert "--max-data-gb" in quick.client.post("/jobs", content=iter([large])).text
        with half_sent(quick, b"", len(large), path="/jobs") as client:
            assert b" 507 " in client.recv(100)
        assert submit(quick, large, key="large") == job_id
    assert result(quick, job_id) == direct(quick, large)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_job_outlasts_a_full_disk(toy):
    with running_server("--model", toy) as server:
        process, audio = psutil.Process(server.process.pid), in_windows(3)
        with server.paused_workers():
            job_id = submit(server, audio)
            wait_for(lambda: get(server, job_id)["status"] == "running")
            process.rlimit(psutil.RLIMIT_FSIZE, (10, psutil.RLIM_INFINITY))
        wait_for(lambda: server.metric("wordspan_audio_seconds_total"))
        refusal(post(server, CLIP), 507)
        time.sleep(1)
        assert get(server, job_id)["status"] == "running"
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        assert result(server, job_id) == direct(server, audio)


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Via"])
def test_without_a_key_no_list_goes_through_a_proxy(quick, header):
    reply = quick.client.get("/jobs", headers={header: "192.0.2.1"})
    assert refusal(reply, 403)["code"] == "key_needed"


def test_a_server_without_a_usable_folder_serves_all_else_and_loads_no_engine(toy, tmp_path):
    (tmp_path / "home").touch()
    flags = "--model", toy, "--workers", 1, "--data-dir", tmp_path / "home/data"
    with running_server(*flags, "--allow-origin", "*") as server:
        assert listed(server) == {"data": [], "has_more": False}
        refusal(server.client.get("/jobs", headers={"Origin": "https://example.com"}), 403)
        assert "--data-dir" in refusal(post(server, CLIP), 503)["message"]
        assert server.transcribe(CLIP)["duration"] > 0
        assert server.metric("wordspan_jobs", status="queued") == 0
        if (maps := Path(f"/proc/{server.process.pid}/maps")).exists():
            assert "sqlalchemy" not in maps.read_text()


@pytest.mark.slow
def test_old_jobs_are_deleted(toy):
    with running_server("--model", toy, "--keep-jobs-days", 3 / 86_400) as server:
        result(server, job_id := submit(server, CLIP))
        wait_for(lambda: server.client.get(f"/jobs/{job_id}").status_code == 404, 60)
        assert listed(server)["data"] == []
