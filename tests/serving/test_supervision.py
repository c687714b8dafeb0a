"""A real server, while its processes die and hang."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.live import end, final_words, open_stream, pcm, stream, text_of
from support.media import sndfile, speech
from support.servers import half_sent, is_alive, running_server, wait_for
from wordspan.audio.sample import PATH, TEXT

CLIP = PATH.read_bytes()
LONG = sndfile(speech(repeats=14), kind="FLAC")  # Three windows.


@pytest.fixture(scope="module")
def expected(transcriber):
    return transcriber.transcribe(LONG).to_dict()


@pytest.fixture(scope="module")
def single():
    with running_server("--workers", 1, "--hang-s", 2) as server:
        yield server


def restarts(server):
    return server.metric("wordspan_worker_restarts_total")


@pytest.mark.parametrize("fault", ["kill", pytest.param("suspend", marks=pytest.mark.slow)])
def test_a_worker_and_a_decoder_that_die_or_hang_midway_change_no_answer(single, expected, fault):
    before = restarts(single)
    with ThreadPoolExecutor() as clients:
        answer = clients.submit(single.transcribe, LONG)
        single.wait_until_busy()
        for child in (children := single.children()):
            getattr(child, fault)()
        assert answer.result() == expected
    assert restarts(single) > before
    assert not any(map(is_alive, children))


def test_a_live_stream_outlives_its_worker(single):
    expected = stream(single, speech())
    with open_stream(single) as socket:
        with single.paused_workers() as (worker,):
            socket.send(pcm(speech()))
            single.wait_until_busy()
            worker.kill()
        assert final_words(end(socket)[:-1], len(speech())) == expected


def test_a_short_request_and_a_stream_do_not_wait_for_a_long_file(single):
    ten_minutes = sndfile(speech(repeats=120))
    with half_sent(single, ten_minutes, len(ten_minutes)):
        single.wait_until_busy()
        assert single.transcribe(CLIP)["text"] == TEXT
        assert text_of(stream(single, speech())) == TEXT
        assert single.metric("wordspan_queue_depth") == 1


def test_a_client_that_leaves_takes_its_work_along(single):
    taken_s = single.metric("wordspan_audio_seconds_total")
    with half_sent(single, LONG, len(LONG)):
        single.wait_until_busy()
    wait_for(lambda: single.metric("wordspan_queue_depth") == 0)
    assert single.metric("wordspan_audio_seconds_total") == taken_s
    processes = [psutil.Process(single.process.pid), *single.children()]
    if psutil.LINUX:
        wait_for(lambda: not any(map(holds_an_upload, processes)))
    assert "Traceback" not in single.log


def holds_an_upload(process):
    with suppress(FileNotFoundError):
        links = (os.readlink(fd) for fd in Path(f"/proc/{process.pid}/fd").iterdir())
        return any(link.endswith("(deleted)") for link in list(links)[3:])
    return True


@pytest.mark.slow
def test_nothing_outlives_a_killed_server(expected, tmp_path):
    with running_server("--workers", 2, "--threads", 1, env={"TMPDIR": str(tmp_path)}) as server:
        assert server.transcribe(LONG) == expected
        children = server.children()
        assert len(children) == 3
        with half_sent(server, LONG, len(LONG)), half_sent(server, LONG, 2 * len(LONG)):
            server.wait_until_busy()
            if psutil.LINUX:
                children[0].suspend()
            server.process.kill()
            wait_for(lambda: not any(map(is_alive, children)), timeout_s=30)
    assert list(tmp_path.iterdir()) == []
