"""The key, other sites' pages, and what the log holds. The model is a toy."""

import json
import socket
from urllib.parse import quote

import pytest
from websockets.exceptions import InvalidStatus

from support.live import end, pcm
from support.media import sndfile, speech
from support.servers import half_sent, refusal, run_cli, running_server, wait_for
from wordspan.server.run import warnings_for
from wordspan.settings import read_settings

CLIP = sndfile(speech())
KEY, FRIEND = "s3cret/key=", "https://editor.example"
BEARER = {"Authorization": f"Bearer {KEY}"}
SOCKETS = ["/stream?sample_rate=16000", "/v1/realtime"]


@pytest.fixture(scope="module")
def locked(toy):
    flags = ["--allow-origin", f"{FRIEND}/", "--allow-host", "speech.example", "--wyoming-port", 0]
    with running_server("--model", toy, *flags, env={"WORDSPAN_API_KEY": KEY}) as server:
        yield server


def handshake(server, path, **options):
    try:
        with server.connect(path, **options) as live:
            return live.response.status_code
    except InvalidStatus as refused:
        assert json.loads(refused.response.body)["error"]["message"]  # noqa: PT017
        return refused.response.status_code


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {KEY}x", f"Basic {KEY}", "Bearer clé"])
def test_all_but_the_probes_need_the_key(locked, given):
    headers = {"Authorization": given.encode()}
    for route in ("/transcribe", "/v1/audio/transcriptions", "/v1/audio/translations", "/nowhere"):
        reply = locked.client.post(route, files={"file": CLIP}, headers=headers)
        assert refusal(reply, 401)["code"] == "invalid_api_key"
    statuses = [
        locked.client.get(route, headers=headers).status_code
        for route in ("/v1/models", "/openapi.json", "/health", "/ready", "/metrics")
    ]
    assert statuses == [401, 401, 200, 200, 200]


def test_the_key_is_checked_before_the_body(locked):
    with half_sent(locked, b"", 10**6, "Expect: 100-continue\r\n") as client:
        assert client.recv(99).startswith(b"HTTP/1.1 401")


@pytest.mark.parametrize("path", SOCKETS)
def test_a_websocket_takes_the_key_as_a_header_or_a_subprotocol(locked, path):
    def offering(key):
        return ["realtime", f"openai-insecure-api-key.{quote(key, safe='')}"]

    assert handshake(locked, path) == handshake(locked, path, subprotocols=offering("no")) == 401
    assert handshake(locked, path, additional_headers=BEARER) == 101
    assert handshake(locked, path, subprotocols=offering(KEY)) == 101


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
def test_another_sites_page_is_refused(server, locked, origin):
    for target in (server, locked):
        headers = BEARER | {"Origin": origin}
        reply = target.client.post("/transcribe", files={"file": CLIP}, headers=headers)
        assert "--allow-origin" in refusal(reply, 403)["message"]
        assert [handshake(target, path, additional_headers=headers) for path in SOCKETS] == [
            403
        ] * 2


def test_an_allowed_page_passes_its_preflight_and_can_read_errors(locked):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    replies = [
        locked.client.options("/transcribe", headers={"Origin": FRIEND} | asking),
        locked.client.post("/transcribe", content=CLIP, headers={"Origin": FRIEND}),
        locked.client.post("/transcribe", content=CLIP, headers={"Origin": FRIEND} | BEARER),
    ]
    assert [reply.status_code for reply in replies] == [200, 401, 200]
    assert {reply.headers["Access-Control-Allow-Origin"] for reply in replies} == {FRIEND}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((h, 200) for h in ("localhost:80", "[::1]:80", "host.docker.internal", "Speech.example")),
        *((h, 403) for h in ("rebound.example:80", "localhost.example", "127.0.0.1.example")),
    ],
)
def test_a_rebound_name_is_refused_even_as_its_own_origin(locked, host, status):
    headers = BEARER | {"Host": host, "Origin": f"http://{host}"}
    assert locked.client.get("/v1/models", headers=headers).status_code == status


def test_a_balancers_check_needs_no_host(locked):
    with socket.create_connection(("127.0.0.1", locked.port)) as client:
        client.sendall(b"GET /ready HTTP/1.0\r\n\r\n")
        assert client.recv(99).startswith(b"HTTP/1.1 200")


def test_each_request_has_an_id_and_one_line_that_holds_nothing_private(locked):
    private = {"keywords": "Hushhush", "language": "en"}
    replies = [
        locked.client.post("/transcribe", content=CLIP, params=private, headers=BEARER),
        locked.client.get(f"/v1/models/{KEY}", headers=BEARER | {"X-Request-Id": "two words"}),
        locked.client.get(f"/{KEY}?api_key={KEY}", headers={"X-Request-Id": "from-the-proxy"}),
    ]
    with locked.connect(f"{SOCKETS[0]}&keywords=Hushhush", additional_headers=BEARER) as live:
        live.send(pcm(speech()))
        end(live)
    ids = [reply.headers["x-request-id"] for reply in (*replies, live.response)]
    wait_for(lambda: ids[-1] in locked.log)
    lines = [line.split()[1:4] for id in ids for line in locked.log.splitlines() if id in line]
    assert lines == [
        ["POST", "/transcribe", "200"],
        ["GET", "/v1/models/{id}", "404"],
        ["GET", "other", "401"],
        ["WS", "/stream", "101"],
    ]
    assert (ids[1].startswith("req_"), ids[2]) == (True, "from-the-proxy")
    assert not any(
        secret in locked.log for secret in ("s3cret", "Hushhush", replies[0].json()["text"])
    )


def test_what_is_left_open_is_warned_of(server, locked):
    assert ("WARNING" in server.log, "WARNING: Wyoming" in locked.log) == (False, True)
    assert "--api-key" in " ".join(warnings_for(read_settings(), is_loopback=False))
    assert list(warnings_for(read_settings(api_key="k"), is_loopback=False)) == []
    assert len(list(warnings_for(read_settings(wyoming_port=0), is_loopback=False))) == 2


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--api-key", "two words"), ("--api-key", ""), ("--allow-origin", "editor.example")],
)
def test_a_useless_setting_is_refused(flag, value):
    done = run_cli("serve", flag, value)
    assert (done.returncode, flag in done.stderr, "two words" in done.stderr) == (2, True, False)
