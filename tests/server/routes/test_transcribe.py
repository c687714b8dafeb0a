"""The routes of a real server, on loopback."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from support.invariants import check_invariants
from support.media import NOT_AUDIO, encode, sndfile, speech
from support.servers import refusal, run_cli
from wordspan.audio.sample import PATH, TEXT

CLIP = PATH.read_bytes()
FORM_TYPE = "multipart/form-data; boundary=x"


def test_a_form_upload_is_transcribed_on_its_own_clock(server):
    talk = encode(speech(44_100), 44_100, "ipod", "aac", layout="stereo")
    answer = server.client.post("/transcribe", files={"file": ("talk.txt", talk)}).json()
    assert (answer["text"], answer["sample_rate"], answer["warnings"]) == (TEXT, 44_100, [])
    assert " ".join(answer["words"][0]) == "word start_sample end_sample start end confidence"
    check_invariants(answer)


@pytest.mark.parametrize("kind", ["audio/wav", "application/x-www-form-urlencoded", "text/plain"])
def test_a_raw_body_gives_what_python_gives_whatever_its_type(server, transcriber, kind):
    reply = server.client.post("/transcribe", content=CLIP, headers={"Content-Type": kind})
    assert reply.json() == transcriber.transcribe(CLIP).to_dict()


def test_a_chunked_body_of_several_windows_gives_what_python_gives(server, transcriber):
    talk = sndfile(speech(repeats=8))
    assert (
        server.transcribe(iter([talk[:999], talk[999:]])) == transcriber.transcribe(talk).to_dict()
    )


def test_options_come_from_the_form_or_the_query(server, transcriber):
    options = {"language": "de-CH", "spans": "frames", "channels": "split"}
    expected = transcriber.transcribe(CLIP, **options).to_dict()
    assert (expected["language"], expected["words"][0]["channel"]) == ("de", 0)
    assert server.transcribe(CLIP, model="granite-5-ctc", **options) == expected
    for place in ("data", "params"):
        reply = server.client.post("/transcribe", files={"file": CLIP}, **{place: options})
        assert reply.json() == expected


def test_a_stream_of_events_gives_progress_and_then_the_same_answer(server):
    talk = sndfile(np.concatenate([speech(), np.zeros(30 * 16_000), speech()]))
    frames = server.client.post("/transcribe?stream=true", content=talk).text.split("\n\n")
    first, second, done = (json.loads(frame.removeprefix("data: ")) for frame in frames[:-2])
    assert (first["type"], 4 < first["done"] < 7, 39 < second["done"] <= 40) == (
        "progress",
        True,
        True,
    )
    assert done == {"type": "done"} | server.transcribe(talk)


def test_empty_options_mean_their_defaults(server):
    assert server.transcribe(CLIP, model="", language="", spans="") == server.transcribe(CLIP)


def test_requests_at_once_get_the_answers_that_they_get_alone(server):
    clips = [sndfile(speech()[: 20_000 + 9000 * i]) for i in range(6)]
    with ThreadPoolExecutor(6) as clients:
        assert list(clients.map(server.transcribe, clips)) == list(map(server.transcribe, clips))


@pytest.mark.parametrize("case", NOT_AUDIO)
def test_what_is_not_audio_gets_400(server, case):
    content, cause = NOT_AUDIO[case]
    for body in ({"content": content}, {"files": {"file": ("talk.wav", content)}}):
        error = refusal(server.client.post("/transcribe", **body), 400)
        assert cause in error["message"]
        assert error["param"] == "file"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "No audio file"),
        ({"files": {"audio": CLIP}}, "field 'file'"),
        ({"files": {"file": (None, "talk.wav")}}, "file=@"),
        ({"files": [("file", CLIP), ("file", CLIP)]}, "several files"),
        ({"files": {"file": CLIP, "language": CLIP}}, "is a file"),
        ({"content": CLIP, "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
        ({"content": CLIP, "headers": {"Content-Type": FORM_TYPE}}, "multipart"),
    ],
)
def test_a_missing_file_or_broken_form_gets_400(server, body, cause):
    assert cause in refusal(server.client.post("/transcribe", **body), 400)["message"]


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("model=whisper", 404, "granite-5-ctc"),
        ("spans=exact", 400, "refined or frames"),
        ("channels=left", 400, "mix or split"),
        ("language=ru", 400, "en, fr, de"),
        ("langauge=en", 400, "Unknown option"),
        ("spans=frames&spans=refined", 400, "twice"),
    ],
)
def test_a_wrong_option_is_named(server, query, status, cause):
    error = refusal(server.client.post(f"/transcribe?{query}", content=CLIP), status)
    assert cause in error["message"]
    assert error["param"] == query.partition("=")[0]


def test_wrong_routes_fail_in_the_same_envelope(server):
    assert "/nowhere" in refusal(server.client.get("/nowhere"), 404)["message"]
    assert "GET /transcribe" in refusal(server.client.get("/transcribe"), 405)["message"]


def test_the_probes_and_the_log_say_what_is_served(server, transcriber):
    runtime, device = transcriber._model.bundle.runtime, transcriber._model.bundle.device
    assert server.client.get("/health").json() == {"status": "ok"}
    ready = server.client.get("/ready").json()
    assert list(ready) == ["status", "models", "workers"]
    served = {"name": "granite-5-ctc", "runtime": runtime, "precision": "int8"}
    served["languages"] = ["en", "fr", "de", "es", "pt", "it", "ja"]
    assert ready["models"][0].pop("speeds")["5.12"] > 0
    served["placement"] = {"cpu": 1}
    assert ready["models"] == [served | {"device": device, "fallbacks": [], "translates": False}]
    assert {worker["pid"] for worker in ready["workers"]} < {c.pid for c in server.children()}
    assert "Listening on http://127.0.0.1:" in server.log
    assert f"Ready: {transcriber._model.bundle}" in server.log


@pytest.mark.skipif(not psutil.LINUX, reason="reads the process's memory maps")
def test_the_servers_own_process_holds_no_model_and_no_decoder(server):
    def libraries(process):
        paths = " ".join(region.path for region in process.memory_maps())
        return set(re.findall(r"onnxruntime|\.weights|libavcodec", paths))

    server.transcribe(CLIP)
    assert libraries(psutil.Process(server.process.pid)) == set()
    in_children = set().union(*map(libraries, server.children()))
    assert "libavcodec" in in_children
    assert in_children & {"onnxruntime", ".weights"}


def test_metrics_count_exactly(server):
    def counts():
        return [
            server.metric("wordspan_requests_total", route="/transcribe", status="200"),
            server.metric("wordspan_requests_total", route="/transcribe", status="400"),
            server.metric("wordspan_requests_total", route="other", status="404"),
            server.metric("wordspan_request_seconds_count", route="/transcribe"),
            server.metric("wordspan_audio_seconds_total"),
        ]

    before = counts()
    duration = server.transcribe(CLIP)["duration"]
    server.client.post("/transcribe")
    server.client.get("/any/path")
    assert [a - b for a, b in zip(counts(), before, strict=True)] == pytest.approx(
        [1, 1, 1, 2, duration]
    )
    assert server.metric("wordspan_workers_ready") == len(server.workers())
    assert "wordspan_queue_depth 0" in server.client.get("/metrics").text


def test_the_reference_describes_what_is_really_sent(server):
    assert "swagger" in server.client.get("/docs").text
    spec, answer = server.client.get("/openapi.json").json(), server.transcribe(CLIP)
    schemas, route = spec["components"]["schemas"], spec["paths"]["/transcribe"]["post"]
    assert set(schemas["Transcript"]["properties"]) == {*answer, "source_text", "source_language"}
    # A saved answer may lack these.
    assert set(answer) - set(schemas["Transcript"]["required"]) == {"offset", "warning_details"}
    assert schemas["Word"]["required"] == list(answer["words"][0])
    assert "own rate" in schemas["Word"]["properties"]["start_sample"]["description"]
    assert "file" in route["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]


def test_a_port_in_use_is_one_line(server):
    done = run_cli("serve", "--port", server.client.base_url.port)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "already in use" in done.stderr
