"""OpenAI's Realtime transcription, through the official SDK and as real clients speak it."""

import base64
import json
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import pytest
from openai import OpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

from support.live import pcm, pieces, turns
from support.media import sndfile, speech
from support.speech import plain
from wordspan.audio.sample import TEXT

RATE = 24_000
EVENT = TypeAdapter(RealtimeServerEvent)
FIRST_SENTENCE = pcm(speech(RATE)[:62_000])
COMMITTED = ["committed", "added", "done"]


class Client:
    """Every event that it receives is validated against the SDK's own types."""

    def __init__(self, socket):
        self.socket = socket

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def update(self, **audio):
        self.send("session.update", session={"type": "transcription", "audio": {"input": audio}})
        return self.receive()

    def append(self, data, size=2400):
        for piece in pieces(data, size):
            self.send("input_audio_buffer.append", audio=base64.b64encode(piece).decode())

    def commit(self):
        self.send("input_audio_buffer.commit")
        return self.until_completed()

    def receive(self):
        return EVENT.validate_json(self.socket.recv())

    def until_completed(self):
        events = [self.receive()]
        while not events[-1].type.endswith((".completed", "error")):
            events.append(self.receive())
        return events


@contextmanager
def session(server, query="intent=transcription", **options):
    with server.connect(f"/v1/realtime?{query}", **options) as socket:
        client = Client(socket)
        client.greeting = client.receive()
        yield client


def steps(events):
    return [event.type.rpartition(".")[2] for event in events]


def test_the_sdk_gets_each_turn_from_server_vad(server):
    openai = OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key="unused")
    wanted = {"transcription": {"model": "gpt-transcribe", "languages": ["en"]}}
    with openai, openai.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        connection.session.update(
            session={
                "type": "transcription",
                "audio": {"input": wanted},
                "include": ["item.input_audio_transcription.logprobs"],
            }
        )
        connection.input_audio_buffer.append(audio=base64.b64encode(pcm(turns(2, RATE))).decode())
        created, updated, *events = (
            EVENT.validate_json(connection.recv_bytes()) for _ in range(16)
        )
    assert (created.type, updated.session.audio.input.transcription.languages) == (
        "session.created",
        ["en"],
    )
    previous = None
    by_item = defaultdict(list)  # The second turn's speech events don't wait for the first's words.
    for event in events:
        by_item[getattr(event, "item_id", None) or event.item.id].append(event)
    assert len(by_item) == 2
    for index, turn in enumerate(by_item.values()):
        assert steps(turn) == ["speech_started", "speech_stopped", *COMMITTED, "delta", "completed"]
        started, stopped, committed, added, _, delta, completed = turn
        assert {getattr(event, "item_id", added.item.id) for event in turn} == {added.item.id}
        assert -300 <= started.audio_start_ms - 6000 * index <= 200
        assert 5100 <= stopped.audio_end_ms - 6000 * index <= 5600
        assert delta.delta == completed.transcript == TEXT
        assert "".join(entry.token for entry in completed.logprobs) == TEXT
        assert (committed.previous_item_id, completed.languages[0].code) == (previous, "en")
        previous = committed.item_id
    assert len({event.event_id for event in events}) == len(events)


def test_pipecat_configures_after_the_greeting_and_commits_for_itself(server):
    with session(server) as client:
        assert client.greeting.session.audio.input.turn_detection.type == "server_vad"
        updated = client.update(
            format={"type": "audio/pcm", "rate": RATE},
            transcription={"model": "gpt-realtime-whisper", "language": "en", "prompt": ""},
            noise_reduction={"type": "near_field"},
            turn_detection=None,
        )
        assert updated.session.audio.input.turn_detection is None
        client.append(pcm(turns(2, RATE)), size=4801)
        events = client.commit()
        assert steps(events) == [*COMMITTED, "delta", "completed"]
        assert plain(events[-1].transcript) == 2 * plain(TEXT)
        assert events[-1].usage.seconds == 12
        client.append(bytes(RATE))
        assert client.commit()[-1].transcript == ""


@pytest.mark.parametrize("model", ["gpt-live-transcribe", "gpt-realtime-whisper"])
def test_livekit_leaves_out_turn_detection_for_models_without_vad(server, model):
    with session(server, f"intent=transcription&model={model}") as client:
        client.update(transcription={"model": model, "keywords": []})
        client.append(FIRST_SENTENCE + bytes(2 * RATE))
        events = client.commit()
    assert steps(events) == [*COMMITTED, "delta", "completed"]
    assert plain(events[-1].transcript) == plain(TEXT)[:7]


def test_livekit_with_vad_gets_deltas_that_join_to_a_long_turn(server):
    with session(server, "model=gpt-4o-mini-transcribe") as client:
        vad = {"type": "server_vad", "prefix_padding_ms": 600, "silence_duration_ms": 350}
        client.update(turn_detection=vad)
        kept = client.update(transcription={"language": "en"}).session.audio.input.turn_detection
        assert kept.silence_duration_ms == 350
        client.update(turn_detection={"silence_duration_ms": 900})
        client.append(pcm(np.pad(speech(RATE, repeats=4), (0, RATE))))
        events = client.until_completed()
    deltas = [event.delta for event in events if event.type.endswith("delta")]
    assert steps(events)[0] == "speech_started"
    assert steps(events).index("delta") < steps(events).index("committed")
    assert "".join(deltas) == events[-1].transcript
    assert plain(events[-1].transcript) == 4 * plain(TEXT)


@pytest.mark.parametrize(("kind", "subtype"), [("audio/pcmu", "ULAW"), ("audio/pcma", "ALAW")])
def test_g711_continues_the_clock_of_the_format_before_it(server, kind, subtype):
    with session(server) as client:
        client.append(bytes(2 * 2 * RATE))
        assert client.update(format={"type": kind}).session.audio.input.format.type == kind
        client.append(sndfile(turns(1, 8000), 8000, "RAW", subtype), size=160)
        events = client.until_completed()
    assert plain(events[-1].transcript) == plain(TEXT)
    assert 1800 <= events[0].audio_start_ms <= 2200


def test_cleared_audio_is_not_transcribed(server):
    with session(server, subprotocols=["realtime", "openai-insecure-api-key.any"]) as client:
        assert client.socket.subprotocol == "realtime"
        client.update(turn_detection=None)
        client.append(pcm(speech(RATE)))
        client.send("input_audio_buffer.clear")
        cleared, refused = client.commit()
        assert (steps([cleared]), refused.error.code) == (
            ["cleared"],
            "input_audio_buffer_commit_empty",
        )
        client.append(FIRST_SENTENCE)
        assert plain(client.commit()[-1].transcript) == plain(TEXT)[:7]


def update(**audio):
    return {"type": "session.update", "session": {"audio": {"input": audio}}}


WRONG_EVENTS = [
    ({"type": "response.create"}, "type"),
    ({"type": "transcription_session.update", "session": {}}, "type"),
    ({"type": "input_audio_buffer.append"}, "audio"),
    ({"type": "input_audio_buffer.append", "audio": "not base64!"}, "audio"),
    ({"type": "session.update"}, "session"),
    ({"type": "session.update", "session": {"type": "realtime"}}, "session.type"),
    ({"type": "session.update", "session": {"voice": "alto"}}, "session.voice"),
    ({"type": "session.update", "session": {"audio": 3}}, "session.audio"),
    (update(format={"type": "audio/pcm", "rate": 16_000}), "session.audio.input.format.rate"),
    (update(format={"type": "audio/opus"}), "session.audio.input.format"),
    (update(turn_detection={"threshold": 2}), "session.audio.input.turn_detection.threshold"),
    (update(transcription={"model": "large-v3"}), "model"),
    (update(transcription={"language": "ru"}), "language"),
]


def test_a_wrong_event_gets_an_error_and_changes_nothing(server):
    with session(server) as client:
        client.append(FIRST_SENTENCE[:9000])
        for event, param in WRONG_EVENTS:
            client.socket.send(json.dumps(event | {"event_id": "mine"}))
            error = client.receive().error
            assert (error.param, error.event_id) == (param, "mine")
        for frame in ("{broken", "[]", b"\x00\xff", '{"type": 7}'):
            client.socket.send(frame)
            assert client.receive().error.type == "invalid_request_error"
        assert client.update().session == client.greeting.session
        client.append(FIRST_SENTENCE[9000:])
        assert plain(client.commit()[-1].transcript) == plain(TEXT)[:7]


def test_speech_events_do_not_wait_for_the_model(server):
    with session(server) as client:
        with server.paused_workers():
            client.append(pcm(np.tile(np.pad(speech(RATE)[:62_000], (0, RATE)), 4)))
            early = [EVENT.validate_json(client.socket.recv(20)) for _ in range(8 + len(COMMITTED))]
        completed = [client.until_completed()[-1] for _ in range(4)]
    for step in ("speech_started", "speech_stopped"):
        items = [event.item_id for event in early if event.type.endswith(step)]
        assert items == [event.item_id for event in completed]


def test_a_prompts_names_become_keywords(server):
    with session(server) as client:
        client.update(transcription={"prompt": "A talk on EveryWord."}, turn_detection=None)
        client.append(FIRST_SENTENCE)
        assert client.commit()[-1].transcript == "EveryWord has its place in time."
