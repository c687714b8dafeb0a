"""Speakers in live streams."""

import base64
import importlib
import json

import numpy as np
import pytest
import soundfile
import soxr
from rapidfuzz.distance import LCSseq

from support.conversations import wrong_speakers
from support.live import end, failure, open_stream, pcm, stream, text_of
from support.speech import plain, shared, speech_set
from wordspan.audio.sample import OTHER_VOICE, TEXT, read_sample

HERS, HIS = read_sample(), read_sample(OTHER_VOICE)
DIALOGUE = np.concatenate([HERS, HIS, np.zeros(16_000, np.float32), HERS])
WORDS = len(TEXT.split())
KNOWN = {
    "known_speaker_names": ["Bo"],
    "known_speaker_references": [
        f"data:audio/wav;base64,{base64.b64encode(OTHER_VOICE.read_bytes()).decode()}"
    ],
}


def test_each_word_has_its_speaker_whatever_the_chunks(server):
    words = stream(server, DIALOGUE, speakers="auto")
    assert "".join(word["speaker"] for word in words) == "A" * WORDS + "B" * WORDS + "A" * WORDS
    assert all(0.5 < word["speaker_confidence"] <= 1 for word in words)
    assert stream(server, DIALOGUE, size=100_002, speakers="auto", partials="false") == words


def test_a_known_voice_has_its_name_and_a_change_with_no_pause_splits_a_final(server):
    with open_stream(server, partials="false", silence_ms=5000) as socket:
        socket.send(json.dumps(KNOWN))
        socket.send(pcm(np.concatenate([HERS, HIS])))
        *finals, _ = end(socket)
    assert [{word["speaker"] for word in final["words"]} for final in finals] == [{"A"}, {"Bo"}]
    assert [final["end_of_turn"] for final in finals] == [False, True]


def test_known_voices_after_audio_are_refused(server):
    with open_stream(server, speakers="auto") as socket:
        socket.send(pcm(HERS[:1600]))
        socket.send(json.dumps(KNOWN))
        _, error, code = failure(socket)
    assert (code, "before any audio" in error["message"]) == (1008, True)


def test_one_speaker_takes_no_model(server):
    assert {word["speaker"] for word in stream(server, HERS, speakers=1)} == {"A"}


@pytest.mark.slow
def test_real_interviews(server, monkeypatch):
    """`-s` prints the figures of docs/live.md."""
    monkeypatch.syspath_prepend(shared("tools"))
    figures_of, rows = importlib.import_module("interviews").figures, speech_set("interviews")
    answers = []
    for row in rows:
        samples, rate = soundfile.read(row["audio"], dtype="float32")
        words = stream(
            server, soxr.resample(samples, rate, 16_000), speakers="auto", partials="false"
        )
        answers.append({"words": words, "text": text_of(words), "warnings": []})
    figures, first = figures_of(rows, answers), sum(map(opening_errors, rows, answers))
    print(f"{figures}; wrong and judged in the first minutes: {first}")
    assert (figures["speakers"], figures["wrong_speaker"] <= 2) == ([2, 2], True)
    assert figures["wer"] <= 8.9


def opening_errors(row, answer):
    """Of the first minute's words that are in the reference. The first to speak is A."""
    turns = row["utterances"]
    said = [(word, turn["speaker"]) for turn in turns for word in plain(turn["text"])]
    heard = [(text, word) for word in answer["words"] for text in plain(word["word"])]
    blocks = LCSseq.editops(
        *([text for text, _ in each] for each in (said, heard))
    ).as_matching_blocks()
    pairs = [(said[b.a + i][1], heard[b.b + i][1]) for b in blocks for i in range(b.size)]
    wrong = [
        (person == turns[0]["speaker"]) != (word["speaker"] == "A")
        for person, word in pairs
        if word["start"] < 60
    ]
    return np.array([sum(wrong), len(wrong)])


@pytest.mark.slow
def test_made_conversations(server, monkeypatch):
    monkeypatch.syspath_prepend(shared("tools"))
    conversation, rows = importlib.import_module("speakers").conversation, speech_set("librispeech")
    totals = np.zeros((2, 2), int)
    for index, people in enumerate([2, 2, 3, 3, 4, 5]):
        audio, turns = conversation(rows, people, [1, index])
        words = stream(server, audio, speakers="auto", partials="false")
        said = [(word["speaker"], word["start"], word["end"]) for word in words]
        totals += [wrong_speakers(turns, [w for w in said if w[1] < s]) for s in (np.inf, 60)]
        assert len({word["speaker"] for word in words}) == people
    print(f"Wrong and judged, in all and in the first minute: {totals.tolist()}")
    assert totals[0, 0] <= 0.02 * totals[0, 1]
