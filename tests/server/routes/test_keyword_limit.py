"""The most keywords that are allowed, through each of the server's protocols."""

import asyncio
import base64
import json

from openai import OpenAI
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from support.keywords import ABSENT
from support.live import pcm, stream, text_of
from support.media import SAMPLE_RATE, sndfile, speech
from wordspan.options import MAX_KEYWORDS

PHRASES = [f"{a} {b}" for a in ABSENT for b in ABSENT][: MAX_KEYWORDS - 2]
KEYWORDS = ["WORD", *PHRASES, "Plâce In Time"]
RESPELLED = "Every WORD has its Plâce In Time."


def sentence(rate=SAMPLE_RATE):
    return speech(rate)[: round(2.57 * rate)]


def test_a_form(server):
    files, data = {"file": sndfile(sentence())}, {"keywords": KEYWORDS}
    assert server.client.post("/transcribe", files=files, data=data).json()["text"] == RESPELLED


def test_a_query(server):
    assert server.transcribe(sndfile(sentence()), keywords=KEYWORDS)["text"] == RESPELLED


def test_a_stream(server):
    assert text_of(stream(server, sentence(), keywords=KEYWORDS, partials="false")) == RESPELLED


def test_openai(server):
    with OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key="unused") as client:
        answer = client.audio.transcriptions.create(
            file=sndfile(sentence()), model="gpt-transcribe", keywords=KEYWORDS
        )
    assert answer.text == RESPELLED


def test_realtime(server):
    wanted = {"transcription": {"keywords": KEYWORDS}, "turn_detection": None}
    audio = base64.b64encode(pcm(sentence(24_000))).decode()
    with server.connect("/v1/realtime?intent=transcription") as socket:
        for event in (
            {
                "type": "session.update",
                "session": {"type": "transcription", "audio": {"input": wanted}},
            },
            {"type": "input_audio_buffer.append", "audio": audio},
            {"type": "input_audio_buffer.commit"},
        ):
            socket.send(json.dumps(event))
        last = next(
            e for e in map(json.loads, socket) if e["type"].endswith(("completed", "error"))
        )
    assert last["transcript"] == RESPELLED


def test_wyoming_takes_names_and_terms(server):
    async def talk():
        async with AsyncTcpClient("127.0.0.1", server.wyoming_port) as client:
            for message in (
                Transcribe(transcript_names=KEYWORDS[:1], transcript_terms=KEYWORDS[1:]),
                AudioStart(SAMPLE_RATE, 2, 1),
                AudioChunk(SAMPLE_RATE, 2, 1, pcm(sentence())),
                AudioStop(),
            ):
                await client.write_event(message.event())
            while (event := await client.read_event()).type not in ("transcript", "error"):
                pass
        return Transcript.from_event(event).text

    assert asyncio.run(talk()) == RESPELLED
