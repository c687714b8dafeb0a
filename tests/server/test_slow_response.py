"""An answer that is late, to the real SDK. The minutes of waiting are cut to seconds."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from openai import OpenAI

from support.media import sndfile, speech
from support.servers import running_server

IMPATIENT = """
from wordspan.cli import main
from wordspan.server import slow_response
slow_response.PATIENCE_S, slow_response.BEAT_S = 0.5, 0.1
main()
"""


@pytest.fixture(scope="module")
def impatient(toy):
    with running_server("--model", toy, command=(sys.executable, "-c", IMPATIENT)) as server:
        yield server


@pytest.mark.parametrize("form", ["json", "vtt", "stream"])
def test_the_sdk_waits_for_a_late_answer_and_gets_the_same(impatient, form):
    base_url = f"http://127.0.0.1:{impatient.port}/v1"
    options = {"stream": True} if form == "stream" else {"response_format": form}

    def transcribe():
        with OpenAI(base_url=base_url, api_key="none", timeout=2, max_retries=0) as client:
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
