"""`POST /align`."""

import json

import pytest

from support.checkpoints import digits
from support.invariants import check_invariants
from support.servers import refusal, running_server
from wordspan.audio.sample import PATH, TEXT
from wordspan.options import DEFAULT_MODEL


def post(server, **fields):
    return server.client.post("/align", files={"file": PATH.read_bytes()}, data=fields)


def test_the_body_is_pythons_whether_streamed_or_not(server, transcriber):
    text = f"\ufeffChapter 1 — never read.\r\n\r\n{TEXT}"
    answer = post(server, text=text).json()
    check_invariants(answer)
    assert answer == transcriber.align(PATH, text).to_dict()

    lines = post(server, text=text, stream="true").text.splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith("data: {")]
    assert [event.pop("type") for event in events] == ["progress", "done"]
    assert events[-1] == answer


def test_the_text_may_come_as_a_file(server):
    def send(content):
        return server.client.post("/align", files={"file": PATH.read_bytes(), "text": content})

    assert send(f"\ufeff{TEXT}\r\n".encode()).json()["text"] == TEXT
    assert send(TEXT.encode("utf-16")).json()["text"] == TEXT
    assert "not UTF-8" in refusal(send("été".encode("cp1252")), 400)["message"]


def test_a_text_field_is_decoded_as_a_file_is(server):
    """As `curl -F 'text=<chapter.txt'` sends it."""

    def send(content):
        parts = {"file": PATH.read_bytes(), "text": (None, content)}
        return server.client.post("/align", files=parts)

    assert send(TEXT.encode("utf-16")).json()["text"] == TEXT
    error = refusal(send("Привет".encode("cp1251")), 400)
    assert error["param"] == "text"
    assert "not UTF-8" in error["message"]


@pytest.mark.parametrize(
    ("fields", "param", "cause"),
    [
        ({}, "text", "is empty"),
        ({"text": " \n"}, "text", "is empty"),
        ({"text": TEXT * 50}, "text", "too long for the audio"),
        ({"text": TEXT, "language": "ru"}, "language", "en, fr"),
        ({"text": TEXT, "keywords": "word"}, "keywords", "doesn't apply"),
    ],
)
def test_a_wrong_request_names_its_cause(server, fields, param, cause):
    error = refusal(post(server, **fields), 400)
    assert error["param"] == param
    assert cause in error["message"]


def test_a_server_without_a_ctc_model_says_how_to_get_one():
    with running_server("--model", digits(), "--workers", 1) as server:
        assert f"--model {DEFAULT_MODEL}" in refusal(post(server, text=TEXT), 400)["message"]
        named = post(server, text=TEXT, model=digits().name)
        assert "is not one" in refusal(named, 400)["message"]


@pytest.mark.slow
def test_the_ctc_model_aligns_though_another_is_the_default():
    with running_server("--model", digits(), "--model", DEFAULT_MODEL, "--workers", 1) as server:
        assert post(server, text=TEXT).json()["model"] == DEFAULT_MODEL
