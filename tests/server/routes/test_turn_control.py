"""What a voice agent needs of `/stream`."""

import json
import warnings

import numpy as np
import pytest

from support.live import end, failure, final_words, open_stream, pcm, pieces, text_of, turns
from support.media import speech
from wordspan.audio.sample import TEXT

FIRST_SENTENCE = speech()[:39_000]


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


def finalize(socket):
    socket.send('{"type": "finalize"}')
    while (message := json.loads(socket.recv()))["type"] != "final":
        pass
    return message["text"], message["end_of_turn"]


def test_one_final_answers_each_finalize_and_the_stream_goes_on(server):
    with open_stream(server, silence_ms=5000) as socket:
        assert finalize(socket) == ("", True)
        for _ in range(2):
            socket.send(pcm(FIRST_SENTENCE))
            socket.send('{"type": "keepalive"}')
            assert finalize(socket) == ("Every word has its place in time.", True)
        assert finalize(socket) == ("", True)
        assert end(socket) == [{"type": "done"}]


def test_only_a_turns_last_final_ends_it_and_events_give_its_edges(server):
    audio = np.pad(speech(8000, repeats=5), 8000)
    with open_stream(server, 8000, events="true", silence_ms=900, partials="false") as socket:
        socket.send(pcm(audio))
        messages = end(socket)
    finals = of_type(messages, "final")
    assert [final["end_of_turn"] for final in finals] == [False] * (len(finals) - 1) + [True]
    assert len(finals) > 1
    words = final_words(finals, len(audio))
    [started], [stopped] = (of_type(messages, f"speech_{edge}") for edge in ("started", "stopped"))
    assert started["sample"] == pytest.approx(words[0]["start_sample"], abs=1200)
    assert stopped["sample"] == pytest.approx(words[-1]["end_sample"], abs=2000)


def test_a_final_that_is_begun_in_the_pause_is_the_one_that_comes_without(server):
    """The pause's partial is that final's work, so the rest of the silence comes after it."""
    audio, pause_at = turns(1), len(speech()) + 2000
    with open_stream(server, silence_ms=900) as socket:
        socket.send(pcm(audio))
        at_once = of_type(end(socket), "final")
    with open_stream(server, silence_ms=900) as socket:
        socket.send(pcm(audio[:pause_at]))
        while json.loads(socket.recv(30))["words"] != at_once[0]["words"]:
            pass
        socket.send(pcm(audio[pause_at:]))
        assert end(socket) == [*at_once, {"type": "done"}]


@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_a_telephones_encodings(server, law):
    with warnings.catch_warnings(action="ignore"):
        audioop = pytest.importorskip("audioop")
    encoded = (audioop.lin2ulaw if law == "mulaw" else audioop.lin2alaw)(pcm(speech(8000)), 2)
    with open_stream(server, 8000, encoding=law, partials="false") as socket:
        for piece in pieces(encoded, 160):
            socket.send(piece)
        assert text_of(final_words(end(socket)[:-1], len(encoded))) == TEXT


def test_the_threshold_says_what_counts_as_speech(server):
    def events(threshold):
        with open_stream(server, threshold=threshold, events="true", partials="false") as socket:
            socket.send(bytes(16_000))
            return len(of_type(end(socket), "speech_started"))

    assert (events(0), events(0.5)) == (1, 0)


@pytest.mark.parametrize("wrong", [{"encoding": "opus"}, {"threshold": 2}, {"events": "all"}])
def test_a_wrong_option_is_named(server, wrong):
    with open_stream(server, **wrong) as socket:
        assert [failure(socket)[1]["param"]] == list(wrong)
