"""What a server refuses, and how early. The model is a toy."""

import json
import resource
import socket
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode
from wyoming.audio import AudioStart
from wyoming.event import read_event, write_event

from support.live import failure, open_stream, pcm
from support.media import sndfile, speech
from support.servers import half_sent, refusal, running_server, wait_for

CLIP = sndfile(speech())
LIMITS = "--max-upload-mb 4 --max-duration-s 60 --max-streams 1 --stall-s 2 --wyoming-port 0"
ROUTES = ["/transcribe", "/v1/audio/transcriptions"]


@pytest.fixture(scope="module")
def small(toy):
    with running_server("--model", toy, *LIMITS.split(), env={"WORDSPAN_MAX_QUEUE": "2"}) as s:
        yield s
        assert "Traceback" not in s.log


def status_of(client):
    return int(client.recv(999).split()[1])


def test_past_the_queue_is_429_before_the_body_until_a_slot_is_free(small):
    with half_sent(small, b"RI", 99), half_sent(small, b"RI", 99):
        wait_for(lambda: small.metric("wordspan_queue_depth") == 2)
        with half_sent(small, b"", 99, "Expect: 100-continue\r\n") as client:
            assert status_of(client) == 429
        for route in ROUTES:
            reply = small.client.post(route, files={"file": CLIP})
            assert (refusal(reply, 429)["code"], reply.headers["Retry-After"]) == (
                "queue_full",
                "1",
            )
    wait_for(lambda: small.metric("wordspan_queue_depth") == 0)
    assert small.transcribe(CLIP)["duration"] == 4.999


def test_past_the_upload_limit_is_413_declared_or_not(small):
    with half_sent(small, b"", 5 << 20) as client:
        assert status_of(client) == 413
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    for route, kind in [
        (ROUTES[0], "audio/wav"),
        (ROUTES[1], "multipart/form-data; boundary=x"),
        (ROUTES[1], "application/json"),
    ]:
        chunks = iter([head, *[bytes(1 << 20)] * 5])
        reply = small.client.post(route, content=chunks, headers={"Content-Type": kind})
        assert "--max-upload-mb" in refusal(reply, 413)["message"]


def claiming(flac, samples):
    """With another length in its header."""
    return flac[:22] + samples.to_bytes(4) + flac[26:]


def test_duration_is_counted_in_decoded_samples(small):
    hour = sndfile(np.zeros(3600 * 8000, np.int16), 8000, "FLAC")
    for audio in (hour, claiming(hour, 0), claiming(hour, 8000)):
        for route in ROUTES:
            error = refusal(small.client.post(route, files={"file": audio}), 413)
            assert (error["code"], "60 s" in error["message"]) == ("audio_too_long", True)
    assert small.transcribe(sndfile(np.zeros(60 * 8000), 8000))["duration"] == 60
    boastful = claiming(sndfile(speech(), kind="FLAC"), 10**9)
    assert small.transcribe(boastful)["words"] == small.transcribe(CLIP)["words"]


def test_a_stream_past_the_duration_gets_its_words_and_an_error(small):
    with open_stream(small, partials="false") as live:
        live.send(pcm(np.pad(speech(), (58 * 16_000, 0))))
        finals, error, code = failure(live)
    assert (len(finals), error["code"], code) == (1, "audio_too_long", 1009)
    wait_for(lambda: small.metric("wordspan_streams") == 0)


def test_live_connections_share_one_limit(small):
    with open_stream(small):
        with pytest.raises(InvalidStatus) as refused:
            open_stream(small).__enter__()
        reply = refused.value.response
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
        assert "--max-streams" in json.loads(reply.body)["error"]["message"]
        with small.connect("/v1/realtime") as live, pytest.raises(ConnectionClosed, match="1013"):
            live.recv()
        assert "--max-streams" in wyoming_error(small)
        assert small.transcribe(CLIP)["duration"] == 4.999
    wait_for(lambda: small.metric("wordspan_streams") == 0)


def wyoming_error(server):
    address = ("127.0.0.1", server.wyoming_port)
    with socket.create_connection(address) as client, client.makefile("rwb") as pipe:
        write_event(AudioStart(16_000, 2, 1).event(), pipe)
        while (event := read_event(pipe)).type != "error":
            pass
    return event.data["text"]


def test_a_client_that_stops_reading_loses_its_slot(small):
    echoed = {"audio": {"input": {"transcription": {"prompt": "a" * 15_000_000}}}}
    opening = (
        "GET /v1/realtime HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade"
        f"\r\nSec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", small.port)) as client:
        client.sendall(opening.encode())
        assert status_of(client) == 101
        for session in (echoed, {}):
            event = json.dumps({"type": "session.update", "session": session}).encode()
            client.sendall(Frame(Opcode.TEXT, event).serialize(mask=True))
        wait_for(lambda: small.metric("wordspan_streams") == 0, 30)


def test_a_client_that_stalls_or_trickles_loses_its_slot(small):
    with half_sent(small, b"RIFF", 9999) as silent, half_sent(small, b"", 9999) as trickling:
        trickling.settimeout(0.2)
        for _ in range(999):
            with suppress(TimeoutError):
                assert status_of(trickling) == 408
                break
            trickling.send(b".")
        else:
            pytest.fail("A byte at a time kept its slot.")
        assert status_of(silent) == 408
    assert "No event came" in wyoming_error(small)
    assert small.metric("wordspan_queue_depth") == small.metric("wordspan_streams") == 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"language": "x" * (3 << 20)}, "2 MiB"),
        ({"keywords": ["x" * 900_000] * 3}, "2 MiB"),
        ({"keywords": ["x"] * 4001}, "Too many fields"),
        ({"keywords": list(map(str, range(2001)))}, "2000"),
        ({"keywords": "x" * 101}, "100 characters"),
    ],
)
def test_fields_have_limits(small, fields, cause):
    reply = small.client.post("/transcribe", files={"file": CLIP}, data=fields)
    assert cause in refusal(reply, 400)["message"]


def test_a_voice_as_a_data_url_has_a_limit(server):
    fields = {"known_speaker_references": "x" * (17 << 20)}
    reply = server.client.post("/transcribe", files={"file": CLIP}, data=fields)
    assert "size" in refusal(reply, 400)["message"]


def test_channels_and_rates_have_limits(small):
    for audio, cause in [(sndfile(np.zeros((99, 65))), "64"), (sndfile(np.zeros(99), 10**6), "Hz")]:
        assert cause in refusal(small.client.post("/transcribe", content=audio), 400)["message"]


def test_a_playlist_opens_no_other_file_or_address(small, tmp_path):
    (tmp_path / "a.wav").write_bytes(CLIP)
    with socket.create_server(("127.0.0.1", 0)) as bait:
        bait.setblocking(False)
        for target in (tmp_path / "a.wav", f"http://127.0.0.1:{bait.getsockname()[1]}/a.wav"):
            for playlist in (
                f"ffconcat version 1.0\nfile '{target}'\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{target}\n#EXT-X-ENDLIST\n",
            ):
                reply = small.client.post("/transcribe", files={"file": ("a.m3u8", playlist)})
                assert refusal(reply, 400)["code"] == "invalid_audio"
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_a_request_cannot_make_the_server_load_a_model(small, toy):
    for model in ("granite-5-ctc", "nvidia/parakeet-tdt-0.6b-v3", str(toy)):
        for route in ROUTES:
            reply = small.client.post(route, files={"file": CLIP}, data={"model": model})
            assert refusal(reply, 404)["code"] == "model_not_found"


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_is_507(small):
    """A limit on the size of files makes writes fail as they do on a full disk."""
    process, audio = psutil.Process(small.process.pid), CLIP + bytes(2 << 20)
    limits = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        for body in ({"content": audio}, {"files": {"file": audio}}, {"files": {"file": CLIP}}):
            assert "disk" in refusal(small.client.post("/transcribe", **body), 507)["message"]
        # Its WAV is a few bytes too long, so only the last write is short.
        size = len(small.client.post("/audio", content=sndfile(speech()[:30_000])).content)
        process.rlimit(resource.RLIMIT_FSIZE, (size - 10, limits[1]))
        refusal(small.client.post("/audio", content=sndfile(speech()[:30_000])), 507)
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, limits)
    assert small.transcribe(CLIP)["duration"] == 4.999
