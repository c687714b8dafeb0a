"""`POST /subtitles`."""

import codecs
import json
import socket

import pytest

from support.invariants import check_invariants
from support.servers import refusal
from wordspan.audio.sample import PATH
from wordspan.formats.registry import FORMATS, as_bytes


def word(text, start=0.0, end=1.0):
    spans = {"start_sample": 0, "end_sample": 1, "start": start, "end": end}
    return {"word": text, "confidence": 1, **spans}


def test_a_saved_transcript_gives_the_subtitles_of_the_command_line(server, transcriber):
    transcript = transcriber.transcribe(PATH)
    saved = codecs.BOM_UTF8 + json.dumps(transcript.to_dict(), indent=2).encode()
    assert server.client.post("/subtitles", content=saved).text == transcript.render("srt")
    reply = server.client.post("/subtitles?format=vtt", content=saved)
    assert reply.text == transcript.render("vtt")
    assert reply.headers["content-type"] == "text/vtt; charset=utf-8"


@pytest.mark.parametrize("form", [name for name in FORMATS if name != "json"])
def test_every_route_writes_a_format_as_python_does(server, transcriber, form):
    transcript, query = transcriber.transcribe(PATH), {"format": form, "line_width": 20}
    direct = server.client.post("/transcribe", content=PATH.read_bytes(), params=query)
    saved = server.client.post("/subtitles", json=transcript.to_dict(), params=query)
    assert direct.content == saved.content == as_bytes(transcript.render(form, line_width=20))


def test_any_words_with_times_become_an_answer(server):
    words = [{"word": " Hi.", "start": 1, "end": 2, "probability": 0.5}]
    answer = server.client.post("/subtitles?format=json", json={"words": words}).json()
    check_invariants(answer)
    assert answer["text"] == "Hi."


def test_markup_stays_text(server):
    texts = ["<b>R&D</b>", "-->", "&lt;", r"{\an8}", r"C:\New"]
    body = {"words": list(map(word, texts))}
    srt = server.client.post("/subtitles", json=body).text.splitlines()[2]
    assert srt.replace("\N{WORD JOINER}", "").split() == texts
    assert not [markup for markup in ("<b", "</", "-->", "&lt;", "{\\", r"\N") if markup in srt]
    vtt = server.client.post("/subtitles?format=vtt", json=body).text.splitlines()[3]
    assert vtt == r"&lt;b&gt;R&amp;D&lt;/b&gt; --&gt; &amp;lt; {\an8} C:\New"


def test_many_words_at_one_moment_are_all_kept(server):
    reply = server.client.post("/subtitles", json={"words": [word("again")] * 10_000})
    assert reply.text.count("again") == 10_000


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "Invalid JSON"),
        ({"text": "Hello"}, "words: Field required"),
        ({"words": [{"word": "Hello"}]}, "words.0.start"),
        ({"words": [word(" ")]}, "not blank"),
        ({"words": [word("one\n\n2\n00:00:01,000")]}, "one line"),
        ({"words": [word("a", 2, 1)]}, "in order"),
        ({"words": [word("a", -1)]}, "in order"),
        ({"words": [word("a", 0, 1e300)]}, "in order"),
        ({"words": [word("a", 0, float("inf"))]}, "Invalid JSON"),
        ({"words": [word("a", 5, 6), word("b")]}, "words.1 starts earlier"),
    ],
)
def test_what_is_no_transcript_is_refused(server, body, cause):
    reply = server.client.post("/subtitles", content=body and json.dumps(body))
    assert cause in refusal(reply, 400)["message"]


@pytest.mark.parametrize(("query", "param"), [("format=doc", "format"), ("width=30", "width")])
def test_a_bad_option_is_refused(server, query, param):
    reply = server.client.post(f"/subtitles?{query}", json={"words": []})
    assert refusal(reply, 400)["param"] == param


def test_a_body_past_the_limit_is_refused(server):
    chunks = (b" " * (1 << 20) for _ in range(33))
    assert "32 MiB" in refusal(server.client.post("/subtitles", content=chunks), 413)["message"]
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        head = f"POST /subtitles HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**9}\r\n\r\n"
        client.sendall(head.encode())
        assert client.recv(99).startswith(b"HTTP/1.1 413")
