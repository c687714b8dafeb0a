"""Warnings reach every caller, whatever the format or protocol."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.media import sndfile, speech
from wordspan import Transcript, WarningDetail
from wordspan.server.warning_header import MAX_BYTES, WARNINGS_HEADER, warning_headers

OPENAI = "/v1/audio/transcriptions"
WHOLE = sndfile(speech())
CUT_OFF = WHOLE[: len(WHOLE) // 2]


@pytest.fixture(scope="module")
def answer(server):
    return server.transcribe(CUT_OFF)


def in_header(reply):
    assert reply.status_code == 200, reply.text
    return json.loads(reply.headers[WARNINGS_HEADER])


def test_each_warning_has_its_details(server, answer):
    [sentence], [detail] = answer["warnings"], answer["warning_details"]
    assert "cut off" in sentence
    assert detail["code"] == "damaged_audio"
    assert server.transcribe(WHOLE)["warning_details"] == []


def test_unheard_text_has_its_place(server):
    text = "Every word has its place in time. Purple zebras juggle enormous pumpkins."
    reply = server.client.post("/align", content=WHOLE, params={"text": text})
    [detail] = reply.json()["warning_details"]
    assert list(detail) == ["code", "start", "end"]
    assert detail["code"] == "unheard_text"
    assert 2.4 < detail["start"] < detail["end"] <= 5


@pytest.mark.parametrize("name", ["srt", "text"])
def test_a_format_with_no_place_for_them_has_them_in_a_header(server, answer, name):
    post = server.client.post
    replies = [
        post("/transcribe", content=CUT_OFF, params={"format": name}),
        post(OPENAI, files={"file": CUT_OFF}, data={"response_format": name}),
        post("/subtitles", json=answer, params={"format": name}),
    ]
    assert list(map(in_header, replies)) == [answer["warnings"]] * 3
    clean = post("/subtitles", json=answer | {"warnings": []}, params={"format": name})
    assert WARNINGS_HEADER not in clean.headers


@pytest.mark.parametrize("name", ["json", "verbose_json"])
def test_openais_json_has_them_in_its_body(server, answer, name):
    reply = server.client.post(OPENAI, files={"file": CUT_OFF}, data={"response_format": name})
    for key in ("warnings", "warning_details"):
        assert reply.json()[key] == answer[key]


def test_segments_logs_them(transcriber, answer, caplog):
    with caplog.at_level(logging.WARNING, "wordspan"):
        assert list(transcriber.segments(CUT_OFF))
    assert caplog.messages == answer["warnings"]


def test_a_saved_answer_keeps_its_details_and_one_without_them_opens(answer):
    assert Transcript.from_dict(answer).to_dict() == answer
    bare = {key: value for key, value in answer.items() if key != "warning_details"}
    assert Transcript.from_dict(bare).warning_details == (WarningDetail(code="other"),)


@given(st.lists(st.text() | st.sampled_from(["é" * 100, "x" * 1000, "y" * 3000]), min_size=1))
def test_the_header_is_one_short_line_of_ascii_that_accounts_for_every_warning(sentences):
    header = warning_headers(sentences)[WARNINGS_HEADER]
    assert header.isascii()
    assert header.isprintable()
    assert len(header) <= MAX_BYTES
    if len(json.dumps(sentences)) <= MAX_BYTES:
        assert json.loads(header) == sentences
    else:
        *shown, count = json.loads(header)
        assert shown == sentences[: len(shown)]
        assert f" {len(sentences) - len(shown)} more " in count
