"""What one client does must not hurt another. `benchmarks/stress.py` has the times."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

import wordspan
from support import hostile
from support.live import end, failure, open_stream, pcm
from support.media import sndfile, speech
from support.servers import COMMAND, half_sent, running_server, wait_for
from wordspan.server.admission import IDLE_S

CLIP = sndfile(speech())


@pytest.fixture(scope="module")
def small(toy):
    """With few open files."""
    command = "bash", "-c", 'ulimit -n 400; exec "$@"', "-", *COMMAND
    flags = "--model", toy, "--max-streams", 2, "--stall-s", 3, "--wyoming-port", 0
    with running_server(*flags, command=command) as server:
        yield server


def is_at_rest(server):
    processes = [psutil.Process(server.process.pid), *server.children()]
    try:
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(0.5)
        return sum(sum(process.cpu_times()[:2]) for process in processes) - before < 0.1
    except psutil.NoSuchProcess:  # It was at work, and has been stopped.
        return False


@pytest.mark.parametrize("name", hostile.REQUESTS)
def test_a_hostile_body_is_answered(small, name):
    size = 10_000 if name == "align: long words" else 3000 if "align" in name else 2 * hostile.MIB
    expected = [200] if name == "subtitles: no bad word" else [400, 413, 431]
    assert hostile.REQUESTS[name](small, size) in expected
    assert "Traceback" not in small.log


def test_zeros_after_the_audio_change_nothing(small):
    assert small.transcribe(CLIP + bytes(64 * hostile.MIB)) == small.transcribe(CLIP)


def test_a_slow_file_holds_no_other_and_stops_when_its_client_leaves(small):
    """FFmpeg looks at each of these chunks before it comes to the audio."""
    slow = CLIP[:12] + b"JUNK\0\0\0\0" * 8 * hostile.MIB + CLIP[12:]
    calm = small.transcribe(CLIP)
    with half_sent(small, slow, len(slow)):
        wait_for(lambda: not is_at_rest(small), 30)
        assert small.transcribe(CLIP) == calm
        assert small.metric("wordspan_queue_depth") == 1
    wait_for(lambda: is_at_rest(small), 5)
    assert "Replacing" not in small.log


def test_an_alignment_stops_when_its_client_leaves(small):
    text = " ".join(f"555-{n * 7919}" for n in range(60_000))
    files = {"file": sndfile(speech(repeats=64)), "text": text}  # Too long to refuse at once.
    request = small.client.build_request("POST", "/align", files=files)
    body, kind = request.read(), f"Content-Type: {request.headers['content-type']}\r\n"
    with half_sent(small, body, len(body), kind, path="/align"):
        wait_for(lambda: not is_at_rest(small), 30)
        assert small.transcribe(CLIP)["duration"] > 0
    wait_for(lambda: is_at_rest(small), 5)


def test_a_text_far_too_long_for_its_audio_is_refused_before_it_is_prepared(toy, monkeypatch):
    monkeypatch.setattr("wordspan.pipeline.runner.AlignmentSink", None)
    with pytest.raises(wordspan.OptionError, match=r"500000 words can't be said in 0\.1 s"):
        wordspan.load(toy).align(sndfile(speech()[:1600]), "a " * 500_000)


def test_at_the_limit_the_stream_that_was_idle_longest_gives_way_with_its_words(small):
    with open_stream(small) as first, open_stream(small) as second:
        first.send(pcm(speech()[:32_000]))
        time.sleep(0.5)
        second.send(pcm(speech()[:160]))
        time.sleep(IDLE_S + 3)  # Below the limit, even --stall-s doesn't end them.
        with open_stream(small) as third:
            before, error, code = failure(first)
            assert (before[-1]["type"], error["code"], code) == ("final", "idle_stream", 1013)
            assert end(second)[-1] == end(third)[-1] == {"type": "done"}


def test_realtime_is_refused_with_a_close_frame_after_which_clients_reconnect(small):
    with open_stream(small), open_stream(small), small.connect("/v1/realtime") as refused:
        with pytest.raises(ConnectionClosed) as closed:
            refused.recv()
        assert closed.value.rcvd.code == 1013
        assert "--max-streams" in closed.value.rcvd.reason
    wait_for(lambda: small.metric("wordspan_streams") == 0)


@pytest.mark.parametrize("port", ["port", "wyoming_port"])
def test_more_silent_connections_than_open_files_block_nobody(small, port):
    with ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", getattr(small, port))))
        with half_sent(small, CLIP, len(CLIP)) as client:
            assert client.recv(12) == b"HTTP/1.1 200"
    assert "Too many open files" not in small.log


def test_silence_and_half_a_header_time_out(small):
    def answer(sent):
        with socket.create_connection(("127.0.0.1", small.port), 20) as client:
            client.sendall(sent)
            with client.makefile("rb") as file:
                return file.read()

    half = b"GET /health HTTP/1.1\r\nHost: loc"
    with ThreadPoolExecutor(2) as clients:
        silent, stalled = clients.map(answer, [b"", half])
    assert silent == b""
    assert stalled.startswith(b"HTTP/1.1 408")


@pytest.mark.slow
def test_between_requests_a_connection_is_kept_for_longer(small):
    with closing(HTTPConnection("127.0.0.1", small.port)) as client:
        for pause_s in (6, 0):
            client.request("GET", "/health")
            assert json.load(client.getresponse()) == {"status": "ok"}
            time.sleep(pause_s)


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="needs Linux")
@pytest.mark.slow
def test_a_client_that_never_reads_its_answer_is_dropped(small):
    word = json.loads(hostile.WORD[:-1]) | {"word": "a" * 100_000}
    body = json.dumps({"words": [word] * 200}).encode()
    with half_sent(small, body, len(body), path="/subtitles") as client:

        def is_held():
            held = psutil.Process(small.process.pid).net_connections()
            return any(connection.raddr == client.getsockname() for connection in held)

        wait_for(is_held, 10)
        wait_for(lambda: not is_held(), 30)


@pytest.mark.parametrize(
    "data", [{"transcript_names": ["\ud800"]}, {"language": "\ud800"}, {"name": "\ud800"}]
)
def test_half_a_character_gets_an_error_from_wyoming(small, data):
    events = [{"type": "transcribe", "data": data}, {"type": "audio-stop"}]
    with socket.create_connection(("127.0.0.1", small.wyoming_port)) as client:
        client.sendall("".join(json.dumps(event) + "\n" for event in events).encode())
        with client.makefile("rb") as answer:
            assert json.loads(answer.readline())["type"] == "error"
    assert "Traceback" not in small.log


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_control_characters_stay_out_of_subtitles(small, form):
    word = json.loads(hostile.WORD[:-1]) | {"word": "a\0b\x1b[2J"}
    reply = small.client.post(f"/subtitles?format={form}", json={"words": [word]})
    assert "a\ufffdb\ufffd[2J" in reply.text


@pytest.mark.parametrize(("size_kib", "status"), [(250, 200), (257, 431)])
def test_headers_are_held_to_their_limit(small, size_kib, status):
    with closing(HTTPConnection("127.0.0.1", small.port)) as client:
        client.request("GET", "/health", headers={"Cookie": "a" * 1024 * size_kib})
        assert client.getresponse().status == status


def test_slow_readers_of_audio_hold_no_place_in_the_queue(toy):
    long = sndfile(speech(repeats=60))  # More than the sockets' buffers take.
    with running_server("--model", toy, "--workers", 1, "--max-queue", 1) as server:
        with half_sent(server, long, len(long), path="/audio") as slow:
            assert slow.recv(12) == b"HTTP/1.1 200"
            assert server.transcribe(CLIP)["duration"] == 4.999
            wait_for(lambda: server.client.post("/audio", content=CLIP).status_code == 200)
        assert "Traceback" not in server.log


def test_only_the_part_that_was_transcribed_is_counted(small):
    before_s = small.metric("wordspan_audio_seconds_total")
    small.transcribe(CLIP, start_s=1, end_s=2.5)
    assert small.metric("wordspan_audio_seconds_total") - before_s == pytest.approx(1.5)


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 9))]
)
@pytest.mark.parametrize("route", hostile.WITH_TEXT)
def test_a_text_of_long_runs_is_answered(small, route, seed):
    assert hostile.WITH_TEXT[route](small, hostile.runs(seed, 40_000)) in (200, 400)
    assert "Traceback" not in small.log
