"""whisper-asr-webservice's routes, called as Bazarr and Speakr call them."""

import json

import numpy as np
import pysubs2
import pytest
import soundfile
import soxr

from support.live import pcm
from support.media import noise, sndfile, speech
from support.servers import refusal
from support.speech import speech_set
from wordspan.audio.sample import OTHER_VOICE, PATH, TEXT, read_sample

CLIP = PATH.read_bytes()
FIRST, SECOND = "Every word has its place in time.", "Can you hear where it begins?"


def post(server, route, audio, **query):
    return server.client.post(route, files={"audio_file": audio}, params=query)


def test_bazarr_gets_subtitles_for_raw_samples(server):
    query = {"task": "transcribe", "language": "en", "output": "srt", "video_file": "/a/b.mkv"}
    reply = post(server, "/asr", pcm(speech()) + b"\0", encode="false", **query)
    assert [cue.plaintext for cue in pysubs2.SSAFile.from_string(reply.text)] == [FIRST, SECOND]


def test_speakr_gets_segments_with_their_speakers(server):
    dialogue = sndfile(np.concatenate([read_sample(), read_sample(OTHER_VOICE)]))
    query = {"encode": "True", "output": "json", "diarize": "True", "enable_diarization": "True"}
    query |= {"min_speakers": 2, "hotwords": "Ana, Bo", "initial_prompt": "A talk."}
    answer = post(server, "/asr", dialogue, word_timestamps=True, vad_filter=True, **query).json()
    assert (answer["language"], answer["text"]) == ("en", f"{TEXT} {TEXT}")
    assert [segment["speaker"] for segment in answer["segments"]] == ["A", "A", "B", "B"]
    for segment in answer["segments"]:
        assert "".join(word["word"] for word in segment["words"]) == segment["text"]
        assert segment["words"][0]["start"] == segment["start"]


def test_text_and_tables_have_a_segment_on_each_line(server):
    assert post(server, "/asr", CLIP).text == f"{FIRST}\n{SECOND}\n"
    rows = [row.split("\t") for row in post(server, "/asr", CLIP, output="tsv").text.splitlines()]
    segments = server.transcribe(CLIP)["segments"]
    times = [[str(round(1000 * s[edge])) for edge in ("start", "end")] for s in segments]
    assert rows == [["start", "end", "text"], [*times[0], FIRST], [*times[1], SECOND]]
    assert post(server, "/asr", CLIP, output="vtt").text.startswith("WEBVTT")


@pytest.mark.parametrize(
    "query",
    [{"task": "translate"}, {"output": "ass"}, {"language": "zh"}, {"beam_size": 5}],
)
def test_what_cannot_be_done_is_refused(server, query):
    assert refusal(post(server, "/asr", CLIP, **query), 400)["param"] in query


def test_the_field_is_named_in_a_refusal(server):
    assert "audio_file" in server.client.post("/asr", files={"file": CLIP}).text


def test_without_speech_the_language_is_unknown(server):
    answer = post(server, "/detect-language", sndfile(noise(20, 1e-4))).json()
    assert answer == {"detected_language": "unknown", "language_code": "und", "confidence": 0}


@pytest.mark.slow
def test_the_language_is_that_of_the_whole_and_not_of_its_opening(server):
    german = [row["audio"] for row in speech_set("multilingual") if row["language"] == "de"]
    clips = [soxr.resample(*soundfile.read(path, dtype="float32"), 16_000) for path in german]
    film = np.concatenate(
        [noise(60, 0.05), speech(repeats=4), np.resize(np.hstack(clips), 3_000_000)]
    )
    answer = post(server, "/detect-language", pcm(film), encode="false").json()
    assert (answer["detected_language"], answer["language_code"]) == ("german", "de")
    assert answer["confidence"] > 0.6


def test_openais_route_takes_vad_filter(server):
    reply = server.client.post(
        "/v1/audio/transcriptions", files={"file": CLIP}, data={"vad_filter": "true"}
    )
    assert json.loads(reply.text)["text"] == TEXT
