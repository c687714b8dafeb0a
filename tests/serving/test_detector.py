"""Live streams, when Silero crashes or misses the speech."""

import base64
import json

import numpy as np
import psutil
import pytest

from support import sounds
from support.live import end, open_stream, pcm, stream, text_of, turns
from support.servers import python_path, running_server
from support.speech import SUPPORT
from wordspan.audio.sample import TEXT

ENV = {"PYTHONPATH": python_path(SUPPORT / "bad_detector")}


@pytest.mark.skipif(not psutil.LINUX, reason="reads the process's memory maps")
def test_the_servers_own_process_never_loads_it(server):
    assert text_of(stream(server, turns(1), partials="false")) == TEXT
    mapped = psutil.Process(server.process.pid).memory_maps()
    assert [file.path for file in mapped if "silero" in file.path] == []


def test_a_crash_ends_neither_the_server_nor_the_stream(toy):
    with running_server("--model", toy, "--workers", 1, env=ENV) as server:
        with open_stream(server, events="true", partials="false") as socket:
            socket.send(pcm(turns(2)))
            kinds = [message["type"] for message in end(socket)]
        assert sorted(kinds) == ["done", *sorted(["speech_started", "speech_stopped", "final"] * 2)]
        assert server.log.count("goes on without Silero") == 1


def test_a_turn_that_it_missed_is_an_ordinary_item_and_a_noise_is_none():
    beep = np.pad(np.repeat(sounds.sound(sounds.beep, 0), 3)[::2], 36_000)
    audio = base64.b64encode(pcm(np.concatenate([beep, turns(1, 24_000)]))).decode()
    with (
        running_server("--workers", 1, env=ENV | {"SILERO": "deaf"}) as server,
        server.connect("/v1/realtime") as socket,
    ):
        socket.recv()
        socket.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))
        events = [json.loads(socket.recv(120)) for _ in range(7)]
    steps = " ".join(event["type"].rpartition(".")[2] for event in events)
    assert steps == "speech_started speech_stopped committed added done delta completed"
    assert len({event.get("item_id") or event["item"]["id"] for event in events}) == 1
    assert events[-1]["transcript"] == TEXT
