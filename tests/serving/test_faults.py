"""Audio that kills whatever touches it, and a model that stops loading. The model is a toy."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import psutil
import pytest

from support.live import failure, open_stream, pcm, turns
from support.media import sndfile, speech
from support.servers import is_alive, python_path, refusal, running_server, wait_for
from support.speech import SUPPORT

CLIP = sndfile(speech())
SILENCE = np.zeros(10 * 16_000)
THREE_WINDOWS = sndfile(np.concatenate([speech(), SILENCE, speech(repeats=2), SILENCE, speech()]))


@pytest.fixture(scope="module")
def faulty(toy, tmp_path_factory):
    lock = tmp_path_factory.mktemp("faulty") / "lock"
    env = {"PYTHONPATH": python_path(SUPPORT / "faults"), "FAULTS_LOCK": str(lock)}
    with running_server("--model", toy, "--workers", 1, "--hang-s", 3, env=env) as server:
        server.lock, server.expected = lock, server.transcribe(CLIP)
        yield server


def test_fatal_audio_fails_its_own_request_only(faulty):
    post = faulty.client.post
    with ThreadPoolExecutor() as clients:
        window = clients.submit(post, "/transcribe?language=en", content=THREE_WINDOWS)
        file = clients.submit(post, "/transcribe", content=b"FATAL")
        while not (window.done() and file.done()):
            assert faulty.transcribe(CLIP) == faulty.expected
    assert "3 times" in refusal(window.result(), 500)["message"]
    assert "decoder" in refusal(file.result(), 400)["message"]
    wait_for(lambda: faulty.metric("wordspan_worker_restarts_total") == 3)


def test_a_file_that_kills_the_decoder_after_its_first_window_is_given_up_too(faulty):
    reply = faulty.client.post("/transcribe", content=sndfile(np.zeros(50 * 11_025), 11_025))
    assert "decoder" in refusal(reply, 400)["message"]


def test_a_file_that_is_open_whenever_others_kill_the_decoder_is_not_blamed(faulty):
    with ThreadPoolExecutor() as clients:
        innocent = clients.submit(faulty.transcribe, CLIP + b"TARDY")
        while not innocent.done():
            refusal(faulty.client.post("/transcribe", content=b"FATAL"), 400)
    assert innocent.result() == faulty.expected
    wait_for(lambda: len(faulty.children()) == 2)  # Decoders for one file end with it.


@pytest.mark.slow
def test_a_file_that_hangs_the_decoder_holds_no_other_and_is_not_left_running(faulty):
    assert faulty.transcribe(CLIP) == faulty.expected
    before = set(faulty.children())
    with ThreadPoolExecutor() as clients:
        stuck = clients.submit(faulty.client.post, "/transcribe", content=b"STUCK")
        wait_for(lambda: faulty.metric("wordspan_queue_depth") == 1)
        assert faulty.transcribe(CLIP) == faulty.expected
        assert not stuck.done()
    assert "decoder" in refusal(stuck.result(), 400)["message"]
    wait_for(lambda: not all(map(is_alive, before)), timeout_s=60)
    assert faulty.transcribe(CLIP) == faulty.expected


def test_a_failure_midway_reaches_the_sdk_as_an_error_event(faulty):
    assert faulty.transcribe(CLIP) == faulty.expected
    with openai.OpenAI(base_url=f"http://127.0.0.1:{faulty.port}/v1", api_key="unused") as sdk:
        wanted = {"model": "whisper-1", "language": "en", "stream": True}
        events = sdk.audio.transcriptions.create(file=THREE_WINDOWS, **wanted)
        assert next(events).type == "transcript.text.delta"
        with pytest.raises(openai.APIError, match="3 times"):
            next(events)
    wait_for(lambda: "/v1/audio/transcriptions 500" in faulty.log)


def test_a_stream_gets_its_earlier_words_and_then_the_error(faulty):
    assert faulty.transcribe(CLIP) == faulty.expected
    with open_stream(faulty, language="en", partials="false") as socket:
        socket.send(pcm(turns(2)))
        finals, error, code = failure(socket)
    assert (len(finals), error["type"], code) == (1, "server_error", 1011)


def test_a_realtime_item_fails_and_its_session_goes_on(faulty):
    assert faulty.transcribe(CLIP) == faulty.expected
    audio, outcomes = base64.b64encode(pcm(np.pad(turns(1, 24_000), (48_000, 0)))).decode(), []
    with faulty.connect("/v1/realtime") as socket:
        kinds = (json.loads(message)["type"].rpartition(".")[2] for message in socket)
        for language in ("en", None):
            session = {"audio": {"input": {"transcription": {"language": language}}}}
            socket.send(json.dumps({"type": "session.update", "session": session}))
            socket.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))
            outcomes.append(next(kind for kind in kinds if kind in ("failed", "completed")))
    assert outcomes == ["failed", "completed"]


@pytest.mark.slow
def test_a_model_that_stops_loading_leaves_the_server_alive_and_saying_why(faulty):
    assert faulty.transcribe(CLIP) == faulty.expected
    faulty.lock.touch()
    psutil.Process(faulty.workers()[0]["pid"]).kill()
    assert (
        "out of reach" in refusal(faulty.client.post("/transcribe", content=CLIP), 503)["message"]
    )
    ready = faulty.client.get("/ready")
    assert (ready.status_code, ready.json()["status"]) == (503, "failed")
    assert faulty.client.get("/health").status_code == 200
    faulty.lock.unlink()
    wait_for(lambda: faulty.client.get("/ready").status_code == 200)
    assert faulty.transcribe(CLIP) == faulty.expected
