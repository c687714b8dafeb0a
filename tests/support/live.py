"""Speaking to the live protocols."""

import json
from itertools import pairwise
from urllib.parse import urlencode

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from support.media import SAMPLE_RATE, speech
from wordspan.text.characters import join


def pcm(samples):
    return np.rint(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def turns(count, rate=SAMPLE_RATE):
    """The built-in clip, with a second of silence after each time."""
    return np.tile(np.pad(speech(rate), (0, rate)), count)


def open_stream(server, rate=SAMPLE_RATE, **options):
    return server.connect(f"/stream?{urlencode({'sample_rate': rate} | options, doseq=True)}")


def end(socket):
    """Every message that is still to come."""
    socket.send(json.dumps({"type": "end"}))
    return [json.loads(message) for message in socket]


def failure(socket):
    """The messages before the error, the error, and the close code."""
    messages = []
    with pytest.raises(ConnectionClosed) as closed:  # noqa: PT012
        while True:
            messages.append(json.loads(socket.recv()))
    *before, last = messages
    assert list(last["error"]) == ["message", "type", "param", "code"]
    return before, last["error"], closed.value.rcvd.code


def stream(server, samples, rate=SAMPLE_RATE, size=6400, **options):
    """The final words of audio that is sent as fast as the server takes it."""
    with open_stream(server, rate, **options) as socket:
        for piece in pieces(pcm(samples), size):
            socket.send(piece)
        *messages, last = end(socket)
    assert last == {"type": "done"}
    return final_words(messages, len(samples))


def final_words(messages, samples):
    """Also holds every message to the invariants of a stream."""
    finals = []
    for message in messages:
        words = finals[-1:] + message["words"]
        assert message["text"] == join(word["word"] for word in message["words"])
        assert all(0 <= w["start_sample"] < w["end_sample"] <= samples for w in words)
        assert all(a["end_sample"] <= b["start_sample"] for a, b in pairwise(words))
        if message["type"] == "final":
            finals += message["words"]
    return finals


def text_of(words):
    return " ".join(word["word"] for word in words)
