"""The small Cohere checkpoint in every interface, alone and beside Granite."""

import asyncio
import base64
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
import soxr
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient

from support.checkpoints import digits_cohere
from support.invariants import check_invariants
from support.live import failure, open_stream, pcm, stream, text_of
from support.media import noise, sndfile
from support.models import on_onnx, read_16k
from support.servers import refusal, run_cli, running_server, wait_for
from support.speech import SUPPORT, shared, speech_set
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.executor import LocalExecutor, run_sync
from wordspan.pipeline.runner import Runner
from wordspan.pipeline.source import LocalSource

DIGITS = {
    "en": "zero one two three four five six seven eight nine",
    "fr": "zéro un deux trois quatre cinq six sept huit neuf",
    "ja": "零 一 二 三 四 五 六 七 八 九",
}


@pytest.fixture(scope="module")
def served():
    with running_server("--model", digits_cohere(), "--wyoming-port", 0) as server:
        yield server


@pytest.fixture(scope="module")
def beside_granite():
    with running_server("--model", digits_cohere(), "--model", DEFAULT_MODEL) as server:
        yield server


@pytest.fixture(scope="module")
def sdk(served):
    with openai.OpenAI(base_url=f"http://127.0.0.1:{served.port}/v1", api_key="unused") as client:
        yield client


@pytest.fixture(scope="module")
def one_seven():
    return read_16k(speech_set("digits-short")[1]["audio"])


def apart(clip, count):
    """With silences so long that each time is a window of its own."""
    return np.tile(np.concatenate([clip, noise(6, 1e-4)]), count)


def score(server, language, folder, *options):
    """The figures of `digits-short`, with its words spelled in `language`."""
    spelling = dict(zip(DIGITS["en"].split(), DIGITS[language].split(), strict=True))
    with (folder / "manifest.jsonl").open("w") as manifest:
        for row in speech_set("digits-short"):
            words = [word | {"word": spelling[word["word"]]} for word in row["words"]]
            row |= {"words": words, "text": " ".join(word["word"] for word in words)}
            row["normaliser"] = "ja" if language == "ja" else "basic"
            print(json.dumps(row, default=str), file=manifest)
    options = "--url", str(server.client.base_url), "-o", f"language={language}", *options
    command = [sys.executable, shared("tools/score.py"), manifest.name, *options]
    figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    print(language, figures)
    return figures


@pytest.mark.parametrize("language", DIGITS)
@pytest.mark.parametrize("name", ["served", pytest.param("beside_granite", marks=pytest.mark.slow)])
def test_words_and_their_boundaries_over_http(request, name, language, tmp_path):
    figures = score(request.getfixturevalue(name), language, tmp_path)
    assert figures["wer"] <= 10
    assert figures["boundary_ms"] <= 150


def test_the_language_must_be_named_and_be_the_models(served, one_seven):
    answer = served.transcribe(sndfile(one_seven), spans="frames", language="en")
    assert (answer["text"], answer["language"], answer["warnings"]) == ("one seven.", "en", [])
    check_invariants(answer, refined=False)
    assert served.transcribe(sndfile(one_seven), language="japanese")["text"] == "一七."
    assert served.transcribe(sndfile(noise(3, 0.01)), language="en")["text"] == ""
    for query in ("language=de", ""):
        reply = served.client.post(f"/transcribe?{query}", content=sndfile(one_seven))
        assert refusal(reply, 400)["param"] == "language"
    with open_stream(served) as socket:
        assert failure(socket)[1]["param"] == "language"
    done = run_cli("transcribe", "-", "--model", digits_cohere(), stdin=sndfile(one_seven))
    assert (done.returncode, "must be told the language" in done.stderr) == (2, True)


@pytest.mark.slow
def test_another_served_model_finds_the_language_unless_it_doubts_its_words(beside_granite):
    def post(path):
        return beside_granite.client.post("/transcribe", content=path.read_bytes())

    french = post(shared("speech/multilingual/common_voice_fr_17761927.mp3")).json()
    assert (french["model"], french["language"]) == ("digits-cohere", "fr")
    assert refusal(post(shared("speech/wild/phone.amr")), 400)["param"] == "language"


def test_openais_route_answers_whole_and_in_deltas(sdk, one_seven):
    request = {"file": sndfile(apart(one_seven, 5)), "model": "whisper-1", "language": "fr"}
    whole = sdk.audio.transcriptions.create(
        **request, response_format="verbose_json", timestamp_granularities=["word"]
    )
    assert (whole.language, [word.word for word in whole.words]) == ("french", ["un", "sept"] * 5)
    *deltas, done = sdk.audio.transcriptions.create(**request, stream=True)
    assert len(deltas) == 4  # A segment is finished once the next window has shown its end.
    assert "".join(event.delta for event in deltas) == done.text == whole.text


def test_a_stream_takes_the_language_keywords_and_punctuation(served, one_seven):
    options = {"language": "fr", "keywords": "SEPT", "punctuation": "false"}
    assert text_of(stream(served, apart(one_seven, 2), **options)) == "un SEPT un SEPT"


def test_realtime_takes_the_language(sdk, one_seven):
    wanted = {"transcription": {"model": "whisper-1", "language": "ja"}, "turn_detection": None}
    audio = base64.b64encode(pcm(soxr.resample(one_seven, 16_000, 24_000))).decode()
    with sdk.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        connection.session.update(session={"type": "transcription", "audio": {"input": wanted}})
        connection.input_audio_buffer.append(audio=audio)
        connection.input_audio_buffer.commit()
        last = next(e for e in connection if e.type.endswith((".completed", ".failed", "error")))
    assert last.transcript == "一七."


@pytest.mark.parametrize(("language", "text"), [("en", "one seven."), ("fr", "un sept.")])
def test_wyoming_takes_the_language(served, one_seven, language, text):
    async def talk():
        async with AsyncTcpClient("127.0.0.1", served.wyoming_port) as client:
            chunk = AudioChunk(16_000, 2, 1, pcm(one_seven))
            for message in Transcribe(language=language), chunk, AudioStop():
                await client.write_event(message.event())
            while (reply := await client.read_event()).type not in ("transcript", "error"):
                pass
        return Transcript.from_event(reply)

    assert asyncio.run(talk()) == Transcript(text, language=language)


def test_the_command_gives_the_servers_answer(served, one_seven):
    flags = "--model", digits_cohere(), "--language", "fr", "--no-punctuation", "--format", "json"
    done = run_cli("transcribe", "-", *flags, stdin=sndfile(one_seven))
    answer = served.transcribe(sndfile(one_seven), language="fr", punctuation=False)
    assert (json.loads(done.stdout), answer["text"]) == (answer, "un sept")


def test_granite_times_the_words_when_it_is_served_too(served, beside_granite, one_seven):
    def transcribe(server, **options):
        audio = sndfile(apart(one_seven, 2))
        answer = server.transcribe(audio, spans="frames", language="en", **options)
        check_invariants(answer, refined=False)
        words = [(word["word"], word["confidence"]) for word in answer["words"]]
        return words, [(word["start"], word["end"]) for word in answer["words"]]

    (words, by_attention), (same, by_ctc) = transcribe(served), transcribe(beside_granite)
    assert same == words
    assert by_ctc == transcribe(beside_granite, model=DEFAULT_MODEL)[1] != by_attention


def test_the_same_models_in_this_process_give_the_servers_answer(
    beside_granite, transcriber, one_seven
):
    cohere, audio = on_onnx(digits_cohere(), "fp32"), sndfile(apart(one_seven, 2))
    runner = Runner(
        LocalExecutor(cohere, transcriber._model), cohere.bundle, Options(language="en")
    )
    result = run_sync(runner.transcribe(LocalSource(audio)))
    assert result.to_transcript().to_dict() == beside_granite.transcribe(audio, language="en")


@pytest.mark.slow
def test_full_batches_are_no_hang_and_a_short_request_gets_in_between(one_seven, tmp_path):
    log, paths = tmp_path / "lanes", [str(SUPPORT / "slow_lanes")]
    env = {"PYTHONPATH": os.pathsep.join(paths + sys.path), "LANES_LOG": str(log), "LANE_S": "0.7"}
    flags = "--model", digits_cohere(), "--workers", 1, "--hang-s", 2
    with running_server(*flags, env=env) as server, ThreadPoolExecutor() as clients:
        log.write_text("")
        long = clients.submit(server.transcribe, sndfile(apart(one_seven, 10)), language="en")
        wait_for(log.read_text)
        assert server.transcribe(sndfile(one_seven), language="en")["text"] == "one seven."
        assert len(long.result()["words"]) == 20
        assert server.metric("wordspan_worker_restarts_total") == 0
    assert log.read_text().split() == ["4", "1", "4", "2"]


def test_a_language_that_only_the_second_model_has_goes_to_it(toy, one_seven):
    """The first model knows English alone."""
    flags = "--model", toy, "--model", digits_cohere(), "--wyoming-port", 0
    audio, french = sndfile(one_seven), "un sept."
    with running_server(*flags) as server:
        assert server.transcribe(audio, language="en")["model"] == "toy"
        assert server.transcribe(audio, language="fr-CA")["text"] == french
        assert text_of(stream(server, one_seven, language="fr")) == french
        form = {"model": "whisper-1", "language": "fr"}
        reply = server.client.post("/v1/audio/transcriptions", data=form, files={"file": audio})
        assert reply.json()["text"] == french
        with server.connect("/v1/realtime") as socket:
            wanted = {"audio": {"input": {"transcription": {"language": "fr"}}}}
            socket.send(json.dumps({"type": "session.update", "session": wanted}))
            sessions = [json.loads(socket.recv())["session"]["audio"]["input"] for _ in range(2)]
        assert [s["transcription"]["model"] for s in sessions] == ["toy", "digits-cohere"]

        async def ask_wyoming():
            async with AsyncTcpClient("127.0.0.1", server.wyoming_port) as client:
                for event in (
                    Transcribe(language="fr"),
                    AudioChunk(16_000, 2, 1, pcm(one_seven)),
                    AudioStop(),
                ):
                    await client.write_event(event.event())
                while not Transcript.is_type((event := await client.read_event()).type):
                    assert event.type != "error"
                return Transcript.from_event(event).text

        assert asyncio.run(ask_wyoming()) == french
        named = server.client.post("/transcribe?model=toy&language=fr", content=audio)
        assert named.status_code == 400
