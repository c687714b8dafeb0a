"""The costliest bodies and messages that each route and protocol takes, at their size limits."""

import json
import random
import socket
from contextlib import suppress
from functools import partial

from websockets.exceptions import ConnectionClosed

from support.media import sndfile, speech

MIB = 1 << 20
OPENAI = "/v1/audio/transcriptions"
WORD = b'{"word":"a","start_sample":0,"end_sample":1,"start":0,"end":0,"confidence":1},'


def filled(before, item, after, size):
    return before + item * ((size - len(before) - len(after)) // len(item)) + after


def post(server, path, body, kind="application/json"):
    return server.client.post(path, content=body, headers={"Content-Type": kind}).status_code


def subtitles(before, item, after, server, size):
    return post(server, "/subtitles", filled(before, item, after, min(size, 32 * MIB)))


def json_upload(before, item, after, server, size):
    before = b'{"input_audio":{"data":""},' + before
    return post(server, OPENAI, filled(before, item, after, min(size, 40 * MIB)))


def form(before, item, server, size):
    body = filled(before, item, b"", size)
    return post(server, "/transcribe", body, "multipart/form-data; boundary=boundary")


def align(word, server, size):
    """Every word differs."""
    words = (word.format(n * 7919) for n in range(min(size, 1_000_000) // len(word.format(10**9))))
    files = {"file": sndfile(speech()), "text": " ".join(words).encode()[:1_000_000]}
    return server.client.post("/align", files=files).status_code


def message(path, before, item, after, server, size):
    with server.connect(path, max_size=None) as client, suppress(ConnectionClosed):
        client.send(filled(before, item, after, min(size, 16 * MIB)).decode())
        while (event := json.loads(client.recv()))["type"] != "error":
            assert event["type"] == "session.created"
        return 400 if event["error"]["type"] == "invalid_request_error" else 500


def wyoming(most, server, size):
    data = filled(b'{"transcript_names":[', b"{},", b"{}]}", min(size, most))
    with socket.create_connection(("127.0.0.1", server.wyoming_port)) as client:
        client.sendall(b'{"type":"transcribe","data_length":%d}\n' % len(data) + data)
        with client.makefile("rb") as answer:
            return 400 if json.loads(answer.readline())["type"] == "error" else 200


def headers(server, size):
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        with suppress(ConnectionError):
            client.sendall(filled(b"GET / HTTP/1.1\r\n", b"a:b\r\n", b"", size))
        return int(client.recv(12).split()[1])


UPDATE = b'{"type":"session.update","session":{"audio":{"input":{"transcription":{"keywords":['
FILE_PART = b'--boundary\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
REQUESTS = {  # Each takes a server and a size, and returns a status.
    "subtitles: empty words": partial(subtitles, b'{"words":[', b"{},", b"{}]}"),
    "subtitles: numbers": partial(subtitles, b'{"words":[', b"1,", b"1]}"),
    "subtitles: another key": partial(subtitles, b'{"x":[', b"[],", b"[]]}"),
    "subtitles: nesting": partial(subtitles, b'{"x":', b"[", b""),
    "subtitles: a last bad word": partial(subtitles, b'{"words":[', WORD + b" " * 20, b"1]}"),
    "subtitles: no bad word": partial(
        subtitles, b'{"words":[', WORD + b" " * 20, WORD[:-1] + b"]}"
    ),
    "JSON upload: keywords": partial(json_upload, b'"keywords":[', b"{},", b"{}]}"),
    "JSON upload: one keyword": partial(json_upload, b'"keywords":"', b"a ", b'"}'),
    "form: near boundaries": partial(form, FILE_PART, b"\r\n--boundar"),
    "form: a part's header": partial(form, b"--boundary\r\n", b"a"),
    "form: blank lines": partial(form, b"", b"\r\n"),
    "align: long words": partial(align, "abcdefghij" * 8 + "{}"),
    "align: numbers": partial(align, "555-{}"),
    "Realtime: keywords": partial(message, "/v1/realtime", UPDATE, b"{},", b"{}]}}}}}"),
    "Realtime: one keyword": partial(message, "/v1/realtime", UPDATE + b'"', b"a ", b'"]}}}}}'),
    "stream: a text frame": partial(message, "/stream?sample_rate=8000", b"[", b"{},", b"{}]"),
    "Wyoming: names": partial(wyoming, MIB),
    "Wyoming: more names": partial(wyoming, 16 * MIB),
    "HTTP: headers": headers,
}

RUNS = [
    " ",
    "\n",
    "\r\n",
    "<",
    "{",
    "{\\",
    "&",
    "&#",
    "9",
    "0:",
    "-",
    ".",
    '"',
    "a",
    "a.",
    "A ",
    "1,",
]
RUNS += ["—", "語", "\N{COMBINING ACUTE ACCENT}", "<i>", "<v ", "\n1\n", "-->", "um ", "one "]
CUE = "1\n00:00:00,000 --> 00:00:01,000\n"
OPENINGS = ["", CUE, "WEBVTT\n\n00:00.000 --> 00:01.000\n"]


def runs(seed, chars):
    """A text in which a few pieces are each repeated, as a pattern that backtracks would hate."""
    rng = random.Random(seed)
    pieces = rng.choices(RUNS, k=rng.randint(1, 3))
    long = [rng.choice(RUNS) + piece * (chars // len(pieces) // len(piece)) for piece in pieces]
    return f"{OPENINGS[seed % len(OPENINGS)]}a {''.join(long)}3"


def as_source_text(server, text):
    body = {"words": [{"word": "a", "start": 0, "end": 1}], "source_text": text}
    return server.client.post("/subtitles?format=vtt", json=body).status_code


def as_word(server, text):
    word = {"word": " ".join(text.splitlines()), "start": 0, "end": 1}
    return server.client.post("/subtitles", json={"words": [word, word]}).status_code


def as_field(path, name, server, text):
    return server.client.post(
        path, files={"file": sndfile(speech())}, data={name: text}
    ).status_code


def as_realtime_prompt(server, text):
    session = {"type": "transcription", "audio": {"input": {"transcription": {"prompt": text}}}}
    with server.connect("/v1/realtime", max_size=None) as client:
        client.recv()
        client.send(json.dumps({"type": "session.update", "session": session}))
        return 400 if json.loads(client.recv())["type"] == "error" else 200


WITH_TEXT = {  # Each takes a server and a text, and returns a status.
    "subtitles: source_text": as_source_text,
    "subtitles: a word": as_word,
    "align: text": partial(as_field, "/align", "text"),
    "transcribe: keywords": partial(as_field, "/transcribe", "keywords"),
    "transcribe: language": partial(as_field, "/transcribe", "language"),
    "OpenAI: prompt": partial(as_field, OPENAI, "prompt"),
    "Realtime: prompt": as_realtime_prompt,
}
