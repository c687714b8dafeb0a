"""A real server, while its processes die and its clients misbehave."""

import asyncio
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from support.media import sndfile, speech
from support.servers import running_server, wait_for
from wordspan.bundles.sample import PATH, TEXT
from wordspan.child import ChildDiedError, ChildFailedError
from wordspan.cores import share
from wordspan.pool.supervisor import Pool

CLIP = PATH.read_bytes()
LONG = sndfile(speech(repeats=20), kind="FLAC")


@pytest.fixture(scope="module")
def small():
    with running_server("--workers", 1, "--max-upload-mb", 4, env={"WORDSPAN_MAX_QUEUE": "2"}) as s:
        yield s


@contextmanager
def half_sent(server, body, length):
    with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as client:
        head = f"POST /transcribe HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        client.sendall(head.encode() + body)
        yield client


def wait_until_busy(server):
    wait_for(lambda: server.workers()[0]["state"] == "busy")


def test_killing_the_worker_and_the_decoder_midway_changes_no_answer(small, transcriber):
    restarts = small.metric("wordspan_worker_restarts_total")
    with ThreadPoolExecutor() as clients:
        answer = clients.submit(small.transcribe, LONG)
        wait_until_busy(small)
        for child in small.children():
            child.kill()
        assert answer.result() == transcriber.transcribe(LONG).to_dict()
    assert small.metric("wordspan_worker_restarts_total") == restarts + 1


def test_a_short_request_does_not_wait_for_a_long_one(small):
    with ThreadPoolExecutor() as clients:
        long = clients.submit(small.transcribe, LONG)
        wait_until_busy(small)
        assert small.transcribe(CLIP)["text"] == TEXT
        assert not long.done()


def test_a_client_that_leaves_takes_its_work_along(small):
    heard_s = small.metric("wordspan_audio_seconds_total")
    with half_sent(small, LONG, len(LONG)):
        wait_until_busy(small)
    wait_for(lambda: small.metric("wordspan_queue_depth") == 0)
    assert small.metric("wordspan_audio_seconds_total") == heard_s
    wait_for(
        lambda: not any("wordspan-" in f.path for c in small.children() for f in c.open_files())
    )
    assert "Traceback" not in small.log


def test_past_the_queue_is_429_until_a_place_is_free(small):
    with half_sent(small, b"RI", 99), half_sent(small, b"RI", 99):
        wait_for(lambda: small.metric("wordspan_queue_depth") == 2)
        reply = small.client.post("/transcribe", content=CLIP)
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
    wait_for(lambda: small.metric("wordspan_queue_depth") == 0)
    assert small.transcribe(CLIP)["text"] == TEXT


def test_past_the_upload_limit_is_413_declared_or_not(small):
    with half_sent(small, b"", 5 << 20) as client:
        assert client.recv(99).startswith(b"HTTP/1.1 413")
    chunks = (bytes(1 << 20) for _ in range(5))
    assert small.client.post("/transcribe", content=chunks).status_code == 413


def test_two_workers_give_the_same_answer_and_do_not_outlive_a_killed_server(transcriber):
    with running_server("--workers", 2, "--threads", 1) as server:
        assert server.transcribe(LONG) == transcriber.transcribe(LONG).to_dict()
        children = server.children()
        assert len(children) == 3
        server.process.kill()
        wait_for(lambda: not any(map(is_alive, children)), timeout_s=30)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_call_that_keeps_killing_its_worker_fails_alone():
    async def scenario():
        pool = Pool(int, 1, hang_s=60)  # Its host is the number 0.
        running = asyncio.create_task(pool.run())
        fatal, faulty, fine = pool.submit(os._exit), pool.submit(len), pool.submit(str)
        results = await asyncio.gather(fatal, faulty, fine, return_exceptions=True)
        assert await pool.submit(str) == "0"
        running.cancel()
        await asyncio.wait([running])
        return results, pool.restarts

    (fatal, faulty, fine), restarts = asyncio.run(scenario())
    assert (type(fatal), type(faulty), fine, restarts) == (ChildDiedError, ChildFailedError, "0", 3)


@pytest.mark.parametrize(
    ("cores", "workers", "threads", "expected"),
    [
        (2, None, None, (1, 2)),
        (8, None, None, (2, 4)),
        (64, None, None, (4, 16)),
        (2, 3, None, (3, 1)),
        (2, None, 1, (2, 1)),
    ],
)
def test_cores_are_shared_among_workers(cores, workers, threads, expected):
    assert share(cores, workers, threads) == expected
