"""Audio that kills whatever touches it, and a model that stops loading. The model is a toy."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import psutil
import pytest

from support.live import failure, open_stream, pcm, turns
from support.media import sndfile, speech
from support.servers import refusal, running_server, wait_for

CLIP = sndfile(speech())
TWO_WINDOWS = sndfile(np.concatenate([speech(), np.zeros(30 * 16_000), speech()]))


@pytest.fixture(scope="module")
def fragile(toy, tmp_path_factory):
    lock = tmp_path_factory.mktemp("fragile") / "lock"
    env = {"PYTHONPATH": str(Path(__file__).parent / "support/fragile"), "FRAGILE_LOCK": str(lock)}
    with running_server("--model", toy, "--workers", 1, env=env) as server:
        server.lock, server.calm = lock, server.transcribe(CLIP)
        yield server


def test_fatal_audio_fails_its_own_request_only(fragile):
    post = fragile.client.post
    with ThreadPoolExecutor() as clients:
        window = clients.submit(post, "/transcribe?language=en", content=TWO_WINDOWS)
        file = clients.submit(post, "/transcribe", content=b"FATAL")
        while not (window.done() and file.done()):
            assert fragile.transcribe(CLIP) == fragile.calm
    assert "3 times" in refusal(window.result(), 500)["message"]
    assert "decoder" in refusal(file.result(), 400)["message"]
    wait_for(lambda: fragile.metric("wordspan_worker_restarts_total") == 3)


def test_a_file_that_kills_the_decoder_only_after_some_turns_is_given_up_too(fragile):
    reply = fragile.client.post("/transcribe", content=CLIP + b"FATAL", timeout=60)
    assert "decoder" in refusal(reply, 400)["message"]


def test_a_failure_midway_reaches_the_sdk_as_an_error_event(fragile):
    assert fragile.transcribe(CLIP) == fragile.calm
    with openai.OpenAI(base_url=f"http://127.0.0.1:{fragile.port}/v1", api_key="unused") as sdk:
        wanted = {"model": "whisper-1", "language": "en", "stream": True}
        events = sdk.audio.transcriptions.create(file=TWO_WINDOWS, **wanted)
        assert next(events).type == "transcript.text.delta"
        with pytest.raises(openai.APIError, match="3 times"):
            next(events)
    wait_for(lambda: "/v1/audio/transcriptions 500" in fragile.log)


def test_a_stream_gets_its_earlier_words_and_then_the_error(fragile):
    assert fragile.transcribe(CLIP) == fragile.calm
    with open_stream(fragile, language="en", partials="false") as socket:
        socket.send(pcm(turns(2)))
        finals, error, code = failure(socket)
    assert (len(finals), error["type"], code) == (1, "server_error", 1011)


def test_a_realtime_item_fails_and_its_session_goes_on(fragile):
    assert fragile.transcribe(CLIP) == fragile.calm
    audio, outcomes = base64.b64encode(pcm(np.pad(turns(1, 24_000), (48_000, 0)))).decode(), []
    with fragile.connect("/v1/realtime") as socket:
        kinds = (json.loads(message)["type"].rpartition(".")[2] for message in socket)
        for language in ("en", None):
            session = {"audio": {"input": {"transcription": {"language": language}}}}
            socket.send(json.dumps({"type": "session.update", "session": session}))
            socket.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))
            outcomes.append(next(kind for kind in kinds if kind in ("failed", "completed")))
    assert outcomes == ["failed", "completed"]


def test_a_model_that_stops_loading_leaves_the_server_alive_and_saying_why(fragile):
    assert fragile.transcribe(CLIP) == fragile.calm
    fragile.lock.touch()
    psutil.Process(fragile.workers()[0]["pid"]).kill()
    assert (
        "out of reach" in refusal(fragile.client.post("/transcribe", content=CLIP), 503)["message"]
    )
    ready = fragile.client.get("/ready")
    assert (ready.status_code, ready.json()["status"]) == (503, "failed")
    assert fragile.client.get("/health").status_code == 200
    fragile.lock.unlink()
    wait_for(lambda: fragile.client.get("/ready").status_code == 200)
    assert fragile.transcribe(CLIP) == fragile.calm
