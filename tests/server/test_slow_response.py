"""An answer that is late, to the real SDK. The minutes of waiting are cut to seconds."""

import base64
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import httpx
import pytest
from openai import BadRequestError, OpenAI

from support.media import sndfile, speech
from support.servers import running_server

IMPATIENT = """
from wordspan.cli import main
from wordspan.server import slow_response
slow_response.PATIENCE_S, slow_response.BEAT_S = 0.5, 0.1
main()
"""
PROXIED = {"X-Forwarded-For": "192.0.2.1"}


@pytest.fixture(scope="module")
def impatient(toy):
    with running_server("--model", toy, command=(sys.executable, "-c", IMPATIENT)) as server:
        yield server


def sdk(server, headers=None):
    base_url = f"http://127.0.0.1:{server.port}/v1"
    return OpenAI(
        base_url=base_url, api_key="none", timeout=2, max_retries=0, default_headers=headers
    )


@pytest.mark.parametrize(
    ("form", "headers"), [("json", {}), ("json", PROXIED), ("vtt", PROXIED), ("stream", {})]
)
def test_the_sdk_waits_for_a_late_answer_and_gets_the_same(impatient, form, headers):
    options = {"stream": True} if form == "stream" else {"response_format": form}

    def transcribe():
        with sdk(impatient, headers) as client:
            create = client.audio.transcriptions.create
            answer = create(model="whisper-1", file=sndfile(speech()), **options)
            if isinstance(answer, str):
                assert form != "vtt" or answer.startswith("WEBVTT\n\n")
                return answer.split()
            return list(answer)

    with ThreadPoolExecutor(1) as other:
        with impatient.paused_workers():
            late = other.submit(transcribe)
            time.sleep(3)
        assert late.result() == transcribe()


def test_warnings_that_come_too_late_for_the_header_are_logged(impatient):
    request = {"files": {"file": sndfile(speech())[:80_000]}, "data": {"response_format": "srt"}}
    with ExitStack() as stack:
        with impatient.paused_workers():
            late = impatient.client.stream("POST", "/v1/audio/transcriptions", **request)
            reply = stack.enter_context(late)
        assert b"-->" in reply.read()
    assert "The file is cut off" in impatient.log


def fail_late(server, request):
    """The workers stand still for longer than the SDK waits, and the request then is refused."""
    with ThreadPoolExecutor(1) as other:
        with server.paused_workers():
            late = other.submit(request)
            time.sleep(3)
        return late.result()


FILE = {"model": "whisper-1", "file": sndfile(speech())}
# Its clip is too short, which only a worker can tell.
DOOMED = {"response_format": "diarized_json", "known_speaker_names": ["Ana"]}
DOOMED["known_speaker_references"] = [
    "data:audio/wav;base64," + base64.b64encode(sndfile(speech()[4000:8000])).decode()
]


def test_a_late_failure_reaches_the_sdk_with_its_status_and_its_cause(impatient):
    with sdk(impatient) as client, pytest.raises(BadRequestError, match="too little speech"):
        fail_late(impatient, partial(client.audio.transcriptions.create, **FILE, **DOOMED))


def test_once_an_answer_has_begun_a_failure_is_named_and_the_body_left_unfinished(impatient):
    def request():
        form = {"files": {"file": sndfile(speech())}, "data": DOOMED}
        with impatient.client.stream("POST", "/v1/audio/transcriptions", **form) as reply:
            parts.extend(reply.iter_bytes())

    parts = []
    with pytest.raises(httpx.RemoteProtocolError):
        fail_late(impatient, request)
    assert "too little speech" in json.loads(b"".join(parts))["error"]["message"]
