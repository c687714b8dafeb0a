"""OpenAI's HTTP routes, through the official SDK and as real clients call them."""

import asyncio
import base64
import json
import math
import re
import shutil
import subprocess
import zlib

import aiohttp
import numpy as np
import openai
import pytest
from openai.types import Model
from openai.types.audio import Transcription, TranscriptionStreamEvent, TranscriptionVerbose
from pydantic import TypeAdapter

from support.live import pieces
from support.media import encode, music, sndfile, speech
from support.servers import refusal
from support.speech import plain
from wordspan.audio.sample import PATH, TEXT

ROUTE = "/v1/audio/transcriptions"
CLIP = PATH.read_bytes()
SHORT = speech()[:41_000]
WAV, SENTENCE = sndfile(SHORT), "Every word has its place in time."


@pytest.fixture(scope="module")
def sdk(server):
    with openai.OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key="unused") as client:
        yield client


def create(sdk, file=WAV, model="whisper-1", **options):
    return sdk.audio.transcriptions.with_raw_response.create(file=file, model=model, **options)


def validated(kind, reply):
    """The SDK builds its objects without checking them."""
    return kind.model_validate_json(reply.text, strict=True)


def post(server, audio=WAV, **fields):
    return server.client.post(ROUTE, files={"file": audio}, data=fields)


def test_json_has_the_text_and_on_request_its_tokens(sdk, server):
    answer = validated(Transcription, create(sdk, CLIP, include=["logprobs"]))
    assert (answer.text, answer.usage.seconds, answer.languages[0].code) == (TEXT, 5, "en")
    assert "".join(entry.token for entry in answer.logprobs) == TEXT
    assert all(bytes(map(int, entry.bytes)).decode() == entry.token for entry in answer.logprobs)
    first, word = answer.logprobs[0], server.transcribe(CLIP)["words"][0]
    assert first.token == word["word"]
    assert 0.99 < math.exp(first.logprob) < word["confidence"]  # That counts "every" too.
    assert "logprobs" not in json.loads(create(sdk).text)


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("text", "{}\n"),
        ("srt", r"1\n00:00:00,\d\d\d --> 00:00:02,\d\d\d\n{}\n\n"),
        ("vtt", r"WEBVTT\n\n00:00:00\.\d\d\d --> 00:00:02\.\d\d\d\n{}\n\n"),
    ],
)
def test_text_formats(sdk, form, pattern):
    reply = create(sdk, response_format=form)
    assert reply.headers["content-type"] == "text/plain; charset=utf-8"
    assert re.fullmatch(pattern.format(re.escape(SENTENCE)), reply.parse())


def test_verbose_json_has_the_times_of_transcribe_and_real_numbers(sdk, server):
    both = {"response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
    answer, ours = (
        validated(TranscriptionVerbose, create(sdk, CLIP, **both)),
        server.transcribe(CLIP),
    )
    assert (answer.language, answer.duration, answer.text) == ("english", ours["duration"], TEXT)
    assert [word.word.lower() for word in answer.words] == plain(TEXT)
    for theirs, key in ((answer.words, "words"), (answer.segments, "segments")):
        assert [(x.start, x.end) for x in theirs] == [(x["start"], x["end"]) for x in ours[key]]
    assert "".join(segment.text for segment in answer.segments) == f" {TEXT}"
    logprobs = iter(create(sdk, CLIP, include=["logprobs"]).parse().logprobs)
    for index, segment in enumerate(answer.segments):
        mean, text = np.mean([next(logprobs).logprob for _ in segment.tokens]), segment.text[1:]
        assert (segment.id, segment.avg_logprob) == (index, pytest.approx(mean, abs=1e-5))
        ratio = len(text) / len(zlib.compress(text.encode()))
        assert segment.compression_ratio == pytest.approx(ratio, abs=1e-5)
        assert segment.no_speech_prob < 0.01


def test_the_reference_describes_what_is_really_sent(server):
    spec = server.client.get("/openapi.json").json()
    schemas, route = spec["components"]["schemas"], spec["paths"][ROUTE]["post"]
    assert "VerboseTranscription" in str(route["responses"]["200"])
    both = {"response_format": "verbose_json", "timestamp_granularities[]": ["word", "segment"]}
    short, verbose = post(server, **{"include[]": "logprobs"}).json(), post(server, **both).json()
    for name, sent in [
        ("Transcription", short),
        ("Logprob", short["logprobs"][0]),
        ("VerboseTranscription", verbose),
        ("TranscriptionSegment", verbose["segments"][0]),
        ("TranscriptionWord", verbose["words"][0]),
        ("Model", server.client.get("/v1/models").json()["data"][0]),
    ]:
        assert set(sent) == set(schemas[name]["properties"]) - {"warnings", "warning_details"}
    form = route["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert set(both) < set(form)


def test_no_speech_is_an_empty_answer_in_every_format(sdk):
    silence = sndfile(np.zeros(16_000))
    assert validated(Transcription, create(sdk, silence)).text == ""
    verbose = create(sdk, silence, response_format="verbose_json")
    assert validated(TranscriptionVerbose, verbose).segments == []
    assert [(e.type, e.text) for e in create(sdk, silence, stream=True).parse()] == [
        ("transcript.text.done", "")
    ]


def test_deltas_come_window_by_window_and_join_to_the_text(sdk):
    samples = speech(repeats=7)
    talk = sndfile(samples + music(len(samples), 0.015))  # Its windows overlap.
    reply = create(sdk, talk, stream=True, include=["logprobs"])
    assert reply.headers["content-type"] == "text/event-stream; charset=utf-8"
    event = TypeAdapter(TranscriptionStreamEvent)
    *deltas, done = (event.validate_python(e.to_dict()) for e in reply.parse())
    assert "".join(delta.delta for delta in deltas) == done.text
    assert plain(done.text) == 7 * plain(TEXT)
    assert [len(plain(delta.delta)) > 13 for delta in deltas[:2]] == [True, True]
    assert [e.token for delta in deltas for e in delta.logprobs] == [e.token for e in done.logprobs]


def test_a_stream_that_fails_at_once_gets_its_status(sdk):
    with pytest.raises(openai.BadRequestError, match="not audio"):
        create(sdk, b"no audio at all " * 99, stream=True)


def test_models(sdk):
    [model] = [Model.model_validate(m.to_dict()) for m in sdk.models.list()]
    assert model.id == "granite-5-ctc"
    assert sdk.models.retrieve(model.id) == sdk.models.retrieve("whisper-1") == model
    for name in ("openai/whisper-large", "gpt-4o", "whisper-1-of-my-own"):
        with pytest.raises(openai.NotFoundError) as refused:
            sdk.models.retrieve(name)
        assert (refused.value.code, refused.value.param) == ("model_not_found", "model")
        assert refused.value.request_id
    for name in (
        "gpt-transcribe",
        "gpt-4o-mini-transcribe-2025-12-15",
        "gpt-4o-transcribe-diarize",
    ):
        assert sdk.models.retrieve(name) == model


def test_what_we_cannot_do_is_said_once(sdk, server):
    def refusals():
        routes = (ROUTE, "/v1/audio/translations")
        return sum(server.metric("wordspan_requests_total", route=r, status="400") for r in routes)

    before = refusals()
    with pytest.deprecated_call(), pytest.raises(openai.BadRequestError, match="translate"):
        sdk.audio.translations.create(file=WAV, model="whisper-1")
    with pytest.raises(openai.BadRequestError, match="diarized_json"):
        create(sdk, known_speaker_names=["agent"])
    assert refusals() == before + 2


@pytest.mark.parametrize(
    ("fields", "status", "param"),
    [
        ({"model": "large-v3"}, 404, "model"),
        ({"language": "xx"}, 400, "language"),
        ({"languages[]": ["ru", "uk"]}, 400, "languages"),
        ({"language": "ru", "languages[]": ["en"]}, 400, "language"),
        ({"response_format": "xml"}, 400, "response_format"),
        ({"temperature": "warm"}, 400, "temperature"),
        ({"timestamp_granularities[]": "word"}, 400, "timestamp_granularities"),
        ({"include[]": "logprobs", "response_format": "srt"}, 400, "include"),
        ({"include[]": "speakers"}, 400, "include"),
        ({"stream": "true", "response_format": "vtt"}, 400, "stream"),
        ({"known_speaker_names[]": "Host"}, 400, "known_speaker_names"),
        ({"hotwords": "x"}, 400, "hotwords"),
    ],
)
def test_a_wrong_option_is_named(server, fields, status, param):
    assert refusal(post(server, **fields), status)["param"] == param


def test_the_language_is_picked_among_the_candidates(sdk):
    assert create(sdk, languages=["ru", "de", "en"]).parse().languages[0].code == "en"


# What real clients send.


def test_open_webui_sends_a_chunked_untyped_mp3_and_an_empty_model(server):
    async def chunks():
        for piece in pieces(encode(SHORT, 16_000, "mp3", "libmp3lame"), 4096):
            yield piece

    async def send():
        form = aiohttp.FormData({"model": "", "language": "en"})
        form.add_field("file", chunks(), filename="recording.mp3")
        url = f"http://127.0.0.1:{server.port}{ROUTE}"
        async with aiohttp.ClientSession() as client, client.post(url, data=form) as reply:
            assert reply.request_info.headers["Transfer-Encoding"] == "chunked"
            return await reply.json()

    assert asyncio.run(send())["text"] == SENTENCE


def test_open_webui_sends_base64_in_json(server):
    def send(data):
        body = {"model": "", "language": None, "input_audio": {"data": data, "format": "mp3"}}
        return server.client.post(ROUTE, json=body)

    assert send(base64.b64encode(WAV).decode()).json()["text"] == SENTENCE
    assert refusal(send("abcde"), 400)["param"] == "input_audio.data"
    assert refusal(server.client.post(ROUTE, json={"model": ""}), 400)["param"] == "input_audio"
    broken = {"content": b"{", "headers": {"Content-Type": "application/json"}}
    assert "JSON" in refusal(server.client.post(ROUTE, **broken), 400)["message"]
    assert "'file'" in refusal(server.client.post(ROUTE, data={"model": "x"}), 400)["message"]


def chunked_form(server, name, kind, audio, **fields):
    """With the file first, no length, and no key."""
    disposition = "--cut\r\nContent-Disposition: form-data; name="
    parts = [
        f'{disposition}"file"; filename="{name}"\r\nContent-Type: {kind}\r\n\r\n'.encode() + audio,
        *(f'\r\n{disposition}"{key}"\r\n\r\n{value}'.encode() for key, value in fields.items()),
        b"\r\n--cut--\r\n",
    ]
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    return server.client.post(ROUTE, content=iter(parts), headers=headers).json()


@pytest.mark.parametrize(
    ("name", "kind", "container", "codec"),
    [
        pytest.param("audio.webm", "audio/webm", "webm", "libopus", id="LibreChat"),
        pytest.param("audio.wav", "audio/wav", "mp4", "aac", id="older LibreChat"),
        pytest.param("unknown_file", "application/octet-stream", "flac", "flac", id="Node SDK"),
    ],
)
def test_a_chunked_file_is_known_by_its_bytes(server, name, kind, container, codec):
    audio = encode(speech(48_000)[:123_000], 48_000, container, codec)
    assert chunked_form(server, name, kind, audio, model="whisper-1")["text"] == SENTENCE


def test_litellm_and_livekit_ask_for_verbose_json_with_no_granularity(sdk):
    answer = create(sdk, ("file.wav", WAV, "audio/wav"), response_format="verbose_json").parse()
    assert ([s.text for s in answer.segments], answer.words) == ([f" {SENTENCE}"], None)
    assert answer.language == "english"


def test_livekit_reads_the_language_from_json(sdk):
    answer = create(sdk, model="gpt-4o-mini-transcribe", response_format="json", prompt="").parse()
    assert (answer.text, answer.languages[0].code) == (SENTENCE, "en")


def test_pipecat_sends_every_option(sdk):
    options = {"language": "en", "keywords": ["Wordspan"], "prompt": "Hello.", "temperature": 0.2}
    vad = {"type": "server_vad", "threshold": 0.4}
    reply = create(
        sdk, model="gpt-transcribe", include=["logprobs"], chunking_strategy=vad, **options
    )
    assert reply.parse().text == SENTENCE


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_expects_100_continue_and_sends_an_empty_model(server, tmp_path):
    (tmp_path / "a.wav").write_bytes(sndfile(np.pad(SHORT, (0, 2**20))))
    url = f"http://127.0.0.1:{server.port}{ROUTE}"
    command = ["curl", "-si", "--noproxy", "*", "-F", "file=@a.wav", "-F", "model=", url]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert output.startswith("HTTP/1.1 100 Continue")
    assert json.loads(output.splitlines()[-1])["text"] == SENTENCE


def test_a_hand_written_request_has_no_brackets_no_model_and_a_region(server):
    fields = {"response_format": "verbose_json", "timestamp_granularities": "word"}
    answer = post(server, language="en-US", **fields).json()
    assert ("segments" in answer, answer["words"][-1]["word"]) == (False, "time")
