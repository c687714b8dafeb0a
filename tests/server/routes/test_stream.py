"""`WS /stream`, on a real server."""

import json
import socket as sockets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from support import sounds
from support.live import end, failure, final_words, open_stream, pcm, stream, text_of, turns
from support.media import music, sndfile, speech
from support.models import read_16k
from support.servers import wait_for
from support.speech import plain, sentences, shared
from wordspan.audio.sample import TEXT


def test_partials_come_during_speech_and_the_final_without_an_end(server):
    data = pcm(turns(1))
    with open_stream(server) as socket:
        socket.send(data[:48_000])
        partial = next(json.loads(message) for message in socket if "Every word" in message)
        assert partial["type"] == "partial"
        socket.send(data[48_000:])
        messages = [partial]
        while messages[-1]["type"] != "final":
            messages.append(json.loads(socket.recv()))
        assert text_of(final_words(messages, len(data) // 2)) == TEXT
        assert end(socket) == [{"type": "done"}]
        assert socket.close_code == 1000


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_spans_count_from_the_streams_start_at_the_senders_rate(server, rate):
    samples = np.concatenate([np.zeros(20 * rate, np.float32), turns(1, rate), speech(rate)])
    live, file = stream(server, samples, rate), server.transcribe(sndfile(samples, rate))["words"]
    assert plain(text_of(live)) == 2 * plain(TEXT)
    errors = [abs(a["start_sample"] - b["start_sample"]) for a, b in zip(live, file, strict=True)]
    assert np.mean(errors) < 0.03 * rate


def test_finals_depend_neither_on_odd_pieces_nor_on_partials(server):
    samples = speech(48_000)
    assert stream(server, samples, 48_000, size=333) == stream(
        server, samples, 48_000, size=10**7, partials="false"
    )


def test_speech_with_no_pause_is_final_before_it_ends_and_each_word_comes_once(server):
    talk = np.tile(speech()[3000:-3000], 4)
    data = pcm(talk + music(len(talk), 0.015))
    with open_stream(server, partials="false") as socket:
        socket.send(data)
        messages = [json.loads(socket.recv()), *end(socket)[:-1]]
    assert plain(text_of(final_words(messages, len(talk)))) == 4 * plain(TEXT)


def test_a_faint_microphone_is_raised_as_a_faint_file_is(server):
    faint = turns(1) * 10 ** (-55 / 20)
    live, file = stream(server, faint), server.transcribe(sndfile(faint))["words"]
    assert plain(text_of(live)) == plain(text_of(file)) == plain(TEXT)


@pytest.mark.parametrize("size", [640, 10**6])
def test_a_whisper_that_the_detector_misses_keeps_its_words(server, size):
    whispered = read_16k(shared("cases/87d203d/whispered.flac"))
    live = stream(server, np.pad(whispered, 16_000), size=size)
    assert plain(text_of(live)) == plain("They were now playing with their dolls in the parlor")


def test_a_whispers_events_come_before_those_of_the_next_turn(server):
    whispered = read_16k(shared("cases/87d203d/whispered.flac"))
    with open_stream(server, events="true") as socket:
        socket.send(pcm(np.concatenate([np.pad(whispered, 16_000), turns(1)])))
        kinds = [m["type"] for m in end(socket) if m["type"].startswith("speech")]
    assert kinds == ["speech_started", "speech_stopped"] * max(len(kinds) // 2, 2)


def test_a_sound_with_no_words_gives_no_message(server):
    with open_stream(server, events="true") as socket:
        socket.send(pcm(np.pad(sounds.sound(sounds.beep, 0), 16_000)))
        assert end(socket) == [{"type": "done"}]


def test_options_are_honoured(server):
    words = stream(server, turns(1), punctuation="false", spans="frames", language="en-US")
    assert [word["word"].lower() for word in words] == plain(TEXT)
    assert len({(word["start_sample"] - words[0]["start_sample"]) % 1280 for word in words}) == 1


def test_numbers_are_written_as_for_a_file(server):
    [samples] = [samples for text, samples in sentences() if text.startswith("Six children")]
    words = stream(server, samples, numbers="digits", fillers="false")
    assert text_of(words).startswith("6 children")


def test_no_speech_gives_only_done(server):
    for audio in (b"", b"\x01", bytes(64_000)):
        with open_stream(server) as socket:
            socket.send(audio)
            assert end(socket) == [{"type": "done"}]


@pytest.mark.parametrize(
    ("query", "param"),
    [
        ("", "sample_rate"),
        *((f"sample_rate={rate}", "sample_rate") for rate in ("0", "abc", "nan", "8000.5", "1e9")),
        ("sample_rate=8000&model=whisper", "model"),
        ("sample_rate=8000&language=ru", "language"),
        ("sample_rate=8000&channels=split", "channels"),
    ],
)
def test_a_wrong_option_is_named(server, query, param):
    with server.connect(f"/stream?{query}") as socket:
        _, error, code = failure(socket)
    assert (error["param"], code) == (param, 1008)


@pytest.mark.parametrize("text", ["{broken", '{"type": "pause"}'])
def test_a_wrong_text_frame_ends_the_stream_but_loses_no_words(server, text):
    with open_stream(server, partials="false") as socket:
        socket.send(pcm(speech()[:40_000]))
        socket.send(text)
        (final,), error, code = failure(socket)
    assert (plain(final["text"]), error["code"], code) == (plain(TEXT)[:7], "invalid_event", 1008)


def test_an_oversized_frame_or_a_vanished_client_disturbs_nobody(server):
    with open_stream(server) as bystander:
        bystander.send(pcm(speech()[:20_000]))
        with open_stream(server) as socket, pytest.raises(ConnectionClosed):  # noqa: PT012
            socket.send(bytes(17 << 20))
            socket.recv()
        with open_stream(server) as socket:
            socket.send(pcm(speech()))
            socket.socket.shutdown(sockets.SHUT_RDWR)
        wait_for(lambda: server.metric("wordspan_streams") == 1)
        bystander.send(pcm(speech()[20_000:]))
        assert text_of(final_words(end(bystander)[:-1], len(speech()))) == TEXT
    assert "Traceback" not in server.log


def test_a_sender_that_outruns_the_model_is_held_back(server):
    """The model stands still, so what is taken doesn't depend on this machine's pace."""
    before_s, piece, sent = server.metric("wordspan_audio_seconds_total"), pcm(turns(1)), []

    def taken_s():
        return server.metric("wordspan_audio_seconds_total") - before_s

    def flood(socket):
        with suppress(ConnectionClosed):
            for _ in range(1200):  # Two hours.
                socket.send(piece)
                sent.append(piece)

    def has_stalled():
        before = taken_s(), len(sent)
        time.sleep(1)
        assert taken_s() < 24  # The turn at the model, and under three that wait for it.
        assert len(sent) < 600  # The rest is in the kernel's buffers.
        return before[0] > 0 and before == (taken_s(), len(sent))

    with ThreadPoolExecutor() as senders, open_stream(server) as socket:
        try:
            with server.paused_workers():
                senders.submit(flood, socket)
                wait_for(has_stalled)
            wait_for(lambda: taken_s() > 48)
        finally:
            socket.socket.shutdown(sockets.SHUT_RDWR)
    wait_for(lambda: server.metric("wordspan_streams") == 0)
