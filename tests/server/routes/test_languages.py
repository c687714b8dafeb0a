"""Granite and Whisper served together: the model follows the language, and one translates."""

import pytest
from openai import OpenAI

from support.live import stream, text_of
from support.media import speech
from support.models import TINY_WHISPER
from support.servers import refusal, running_server, wait_for
from support.speech import plain, speech_set
from wordspan.audio.sample import PATH, TEXT
from wordspan.options import DEFAULT_MODEL
from wordspan.serving.choice import served_as

CLIP = PATH.read_bytes()


@pytest.fixture(scope="module")
def both():
    flags = "--model", DEFAULT_MODEL, "--model", TINY_WHISPER, "--precision", "int8"
    with running_server(*flags, "--workers", 1) as server:
        yield server


def clip_in(language, name="world"):
    rows = [row for row in speech_set(name) if row["language"] == language]
    return max(rows, key=lambda row: row["duration"])["audio"].read_bytes()


def test_english_is_granites_and_is_what_it_would_have_answered_alone(both):
    assert both.transcribe(CLIP) == both.transcribe(CLIP, model=DEFAULT_MODEL)


@pytest.mark.parametrize("language", ["tr", "zh"])
def test_a_language_that_granite_lacks_goes_to_whisper(both, language):
    answer = both.transcribe(clip_in(language))
    assert (answer["model"], answer["language"]) == (TINY_WHISPER, language)


@pytest.mark.slow
def test_catalan_is_not_left_to_granite_which_takes_it_for_spanish(both):
    assert both.transcribe(clip_in("ca"))["model"] == TINY_WHISPER


@pytest.mark.slow
def test_spanish_stays_with_granite(both):
    answer = both.transcribe(clip_in("es", "multilingual"))
    assert (answer["model"], answer["language"]) == (DEFAULT_MODEL, "es")


def test_openais_names_jobs_and_detection_are_routed_alike(both):
    audio = clip_in("tr")
    expected = both.transcribe(audio)
    with OpenAI(base_url=f"{both.client.base_url}/v1", api_key="none") as client:
        reply = client.audio.transcriptions.create(model="whisper-1", file=audio)
    assert reply.text == expected["text"]
    detected = both.client.post("/detect-language", files={"audio_file": audio}).json()
    assert detected["language_code"] == "tr"
    job = both.client.post("/jobs", content=audio).headers["location"]
    wait_for(lambda: both.client.get(job).json()["status"] in ("done", "failed"))
    assert both.client.get(f"{job}/result").json() == expected


@pytest.mark.filterwarnings("ignore:deprecated")  # The SDK says so of translations.
def test_every_route_translates_with_the_model_that_can(both):
    audio = clip_in("es", "multilingual")
    answer = both.transcribe(audio, task="translate")
    assert (answer["model"], answer["language"]) == (TINY_WHISPER, "en")
    with OpenAI(base_url=f"{both.client.base_url}/v1", api_key="none") as client:
        reply = client.audio.translations.create(
            model="whisper-1", file=audio, response_format="verbose_json"
        )
    assert (reply.text, reply.language) == (answer["text"], "english")
    assert reply.segments[0].start == answer["segments"][0]["start"]
    asr = both.client.post("/asr?task=translate", files={"audio_file": audio})
    assert asr.text.split() == answer["text"].split()


def test_where_none_translates_the_refusal_names_one_that_does(server):
    reply = server.client.post("/v1/audio/translations", files={"file": CLIP})
    assert "whisper-small" in refusal(reply, 400)["message"]


@pytest.mark.slow
def test_whisper_has_streams_and_speakers(both):
    words = stream(both, speech(), model=TINY_WHISPER, partials="false")
    assert plain(text_of(words)) == plain(TEXT)
    answer = both.transcribe(CLIP, model="Systran/faster-whisper-tiny", speakers="auto")
    assert (answer["model"], {word["speaker"] for word in answer["words"]}) == (TINY_WHISPER, {"A"})


@pytest.mark.parametrize(
    ("given", "served"),
    [
        ("Systran/faster-whisper-small", "whisper-small"),
        ("openai/whisper-small", "whisper-small"),
        ("small", "whisper-small"),
        ("ggml-small.bin", "whisper-small"),
        ("turbo", "whisper-large-v3-turbo"),
        ("deepdml/faster-whisper-large-v3-turbo-ct2", "whisper-large-v3-turbo"),
    ],
)
def test_other_servers_names_find_a_served_whisper(given, served):
    assert served_as(given, [DEFAULT_MODEL, "whisper-large-v3-turbo", "whisper-small"]) == served
