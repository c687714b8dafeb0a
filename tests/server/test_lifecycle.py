"""Stopping, and idling. The model is a toy."""

import http.client
import json
import signal
import sys
import time

import psutil
import pytest

from support.live import end, failure, open_stream, pcm
from support.media import sndfile, speech
from support.servers import COMMAND, half_sent, is_alive, refusal, running_server, wait_for

CLIP = sndfile(speech())


def answer_of(client):
    with http.client.HTTPResponse(client) as reply:
        reply.begin()
        return reply.status, json.load(reply)


def terminate(server):
    wait_for(lambda: server.metric("wordspan_queue_depth") == 1)
    server.process.terminate()
    wait_for(lambda: server.client.get("/ready").json()["status"] == "draining")


def test_sigterm_refuses_new_work_finishes_the_admitted_and_exits_when_that_is_done(toy):
    with running_server("--model", toy, "--drain-s", 3600, "--stall-s", 3600) as server:
        expected, children = server.transcribe(CLIP), server.children()
        with half_sent(server, CLIP[:999], len(CLIP)) as upload, open_stream(server) as live:
            terminate(server)
            assert server.client.get("/ready").status_code == 503
            assert server.client.get("/health").status_code == 200
            late = server.client.post("/transcribe", content=CLIP)
            assert "shutting down" in refusal(late, 503)["message"]
            assert late.headers["Retry-After"] == "1"
            upload.sendall(CLIP[999:])
            assert answer_of(upload) == (200, expected)
            live.send(pcm(speech()))
            assert [message["type"] for message in end(live)[-2:]] == ["final", "done"]
        assert server.process.wait(60) == 0
        assert not any(map(is_alive, children))
        assert "Traceback" not in server.log


@pytest.mark.slow
def test_an_answer_reaches_a_slow_client_whole_while_the_drain_has_time_left(toy):
    word = {"word": "a" * 40, "start_sample": 0, "end_sample": 1, "confidence": 1}
    words = [word | {"start": second, "end": second + 1} for second in range(150_000)]
    with (
        running_server("--model", toy, "--drain-s", 600) as server,
        server.client.stream("POST", "/subtitles", json={"words": words}) as reply,
    ):
        server.process.terminate()
        time.sleep(5)
        assert reply.read().count(b"a" * 40) == len(words)
        assert server.process.wait(60) == 0


def test_at_the_deadline_a_request_gets_503_and_a_stream_its_last_words(toy):
    with running_server("--model", toy, "--drain-s", 3, "--wyoming-port", 0) as server:
        with (
            half_sent(server, b"RIFF", 99) as upload,
            open_stream(server, partials="false") as live,
        ):
            live.send(pcm(speech()[:40_000]))
            terminate(server)
            finals, error, code = failure(live)
            assert (len(finals), "shutting down" in error["message"], code) == (1, True, 1012)
            assert answer_of(upload)[0] == 503
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log


def test_a_second_signal_does_not_wait(toy):
    with (
        running_server("--model", toy, "--drain-s", 3600) as server,
        half_sent(server, b"RIFF", 99) as upload,
    ):
        terminate(server)
        server.process.send_signal(signal.SIGINT)
        assert (answer_of(upload)[0], server.process.wait(60)) == (503, 0)


@pytest.mark.slow
def test_an_idle_server_frees_its_models_and_the_next_request_waits_for_them(toy):
    with running_server("--model", toy, "--idle-unload-s", 1, "--workers", 2) as server:
        expected = server.transcribe(CLIP)
        for _ in range(2):
            wait_for(lambda: server.workers() == [{"pid": None, "state": "unloaded"}] * 2)
            assert len(server.children()) == 1  # The decoder.
            assert (server.metric("wordspan_ready"), server.metric("wordspan_workers_ready")) == (
                1,
                0,
            )
            assert server.transcribe(CLIP) == expected
        assert server.metric("wordspan_worker_restarts_total") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs taskset")
def test_workers_follow_the_affinity(toy):
    one_core = ("taskset", "-c", str(psutil.Process().cpu_affinity()[0]), *COMMAND)
    with running_server("--model", toy, "--threads", 1, command=one_core) as server:
        assert len(server.workers()) == 1
