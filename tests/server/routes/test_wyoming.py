"""Wyoming, through its own client."""

import asyncio
import json
import re
import socket

import numpy as np
import pytest
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.event import Event, read_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping

from support.live import pcm, pieces
from support.media import speech
from support.servers import wait_for
from support.speech import plain, shared
from wordspan.audio.sample import TEXT
from wordspan.audio.source import open_recording

TRANSCRIPT = "type='transcript'"


def utterance(data, rate=16_000, width=2, channels=1):
    chunks = [AudioChunk(rate, width, channels, piece).event() for piece in pieces(data, 2047)]
    return [AudioStart(rate, width, channels).event(), *chunks, AudioStop().event()]


def talk(server, *exchanges):
    """For each `(events, pattern)`: send the events, and read up to a reply that matches."""

    async def run():
        async with AsyncTcpClient("127.0.0.1", server.wyoming_port) as client:
            for events, last in exchanges:
                for event in events:
                    await client.write_event(event)
                replies.append([await client.read_event()])
                while not re.search(f"{last}|type='error'", str(replies[-1][-1])):
                    replies[-1].append(await client.read_event())

    replies = []
    asyncio.run(run())
    return replies


def test_home_assistant_finds_the_model_and_gets_a_transcript(server):
    [[described]] = talk(server, ([Describe().event()], "info"))
    [program] = Info.from_event(described).asr
    [model] = program.models
    assert (model.name, model.installed, "de" in model.languages) == ("granite-5-ctc", True, True)
    events = [Transcribe(language="en-GB").event(), *utterance(pcm(speech()))]
    [replies] = talk(server, (events, TRANSCRIPT))
    assert Transcript.from_event(replies[-1]) == Transcript(TEXT, language="en")


def test_chunks_come_before_the_audio_stops_and_a_connection_takes_more_utterances(server):
    *spoken, stop = utterance(pcm(np.repeat(speech(44_100)[:110_000], 2)), 44_100, channels=2)
    early, rest, pong, silent = talk(
        server,
        ([Event("select-program"), *spoken], "Every word"),
        ([Event("unheard-of"), stop], "transcript-stop"),
        ([Ping("there?").event()], "pong"),
        (utterance(bytes(9000)), "transcript-stop"),
    )
    assert (early[0].type, pong[0].data["text"]) == ("transcript-start", "there?")
    assert TranscriptChunk.is_type(early[-1].type)
    assert plain(Transcript.from_event(rest[-2]).text) == plain(TEXT)[:7]
    assert Transcript.from_event(silent[-2]).text == ""


def test_warnings_are_logged(server):
    with open_recording(shared("speech/wild/phone.amr")) as chinese:
        events = utterance(pcm(np.concatenate(list(chinese.blocks))), chinese.sample_rate)
    logged = len(server.log)
    talk(server, (events, TRANSCRIPT))
    assert "the words are probably wrong" in server.log[logged:]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (utterance(bytes(99), rate=0), "sample rate"),
        (utterance(bytes(99), width=7), "width"),
        (utterance(bytes(99), channels=0), "channels"),
        ([Event("audio-start", {"rate": "fast"})], "rate"),
        ([Transcribe(name="tiny").event(), *utterance(bytes(10**6))], "granite-5-ctc"),
        ([Transcribe(language="ru").event(), *utterance(bytes(99))], "en, fr"),
    ],
)
def test_a_wrong_request_gets_an_error_event(server, events, cause):
    [replies] = talk(server, (events, TRANSCRIPT))
    assert cause in Error.from_event(replies[-1]).text


@pytest.mark.parametrize(
    "header",
    [
        b"{broken",
        b"[]",
        b"{}",
        b'{"type": "transcribe", "data": 3}',
        b"x" * 70_000,
        json.dumps({"type": "audio-chunk", "payload_length": 10**12}).encode(),
    ],
    ids=range(6),
)
def test_what_is_no_event_gets_an_error_and_a_close(server, header):
    with socket.create_connection(("127.0.0.1", server.wyoming_port)) as client:
        client.sendall(header + b"\n")
        with client.makefile("rb") as replies:
            assert read_event(replies).type == "error"
            assert read_event(replies) is None


def test_a_client_that_vanishes_gives_its_slot_back(server):
    talk(server, (utterance(pcm(speech()))[:-1], "transcript-start"))
    wait_for(lambda: server.metric("wordspan_streams") == 0)
    assert "Traceback" not in server.log
