"""Speakers on our own routes, on OpenAI's, and on the command line."""

import base64

import numpy as np
import openai
import pytest

from support.media import sndfile, speech
from support.servers import refusal, run_cli
from wordspan.audio.sample import OTHER_VOICE, PATH, TEXT, read_sample

DIALOGUE = sndfile(np.concatenate([read_sample(), read_sample(OTHER_VOICE)]))


def data_url(content):
    return f"data:audio/wav;base64,{base64.b64encode(content).decode()}"


@pytest.fixture(scope="module")
def create(server):
    with openai.OpenAI(
        base_url=f"{server.client.base_url}/v1", api_key="-", max_retries=0
    ) as client:
        fixed = {
            "model": "gpt-4o-transcribe-diarize",
            "file": DIALOGUE,
            "chunking_strategy": "auto",
        }
        yield lambda **given: client.audio.transcriptions.create(
            **fixed | {"response_format": "diarized_json"} | given
        )


def test_a_clip_is_a_file_or_a_data_url_and_the_body_is_pythons(server, transcriber):
    known = {"known_speaker_names": ["Ana", "Bo"], "known_speaker_references": [PATH, OTHER_VOICE]}
    form = known | {"known_speaker_references": data_url(PATH.read_bytes())}
    files = {"file": DIALOGUE, "known_speaker_references": OTHER_VOICE.read_bytes()}
    answer = server.client.post("/transcribe", data=form, files=files).json()
    assert [segment["speaker"] for segment in answer["segments"]] == ["Ana", "Ana", "Bo", "Bo"]
    assert answer == transcriber.transcribe(DIALOGUE, **known).to_dict()
    assert {word["speaker"] for word in server.transcribe(DIALOGUE, speakers="auto")["words"]} == {
        *"AB"
    }


def test_openais_sdk_gets_diarized_json_whole_and_streamed(create):
    large = sndfile(np.stack([speech(96_000, repeats=2)] * 2, axis=1), 96_000)
    known = {"known_speaker_names": ["agent"], "known_speaker_references": [data_url(large)]}
    whole, events = create(**known), list(create(**known, stream=True))
    assert type(whole).model_validate(whole.model_dump()).task == "transcribe"
    assert [segment.speaker for segment in whole.segments] == ["agent", "agent", "A", "A"]
    assert [e.type.split(".")[-1] for e in events] == ["delta", "segment"] * 4 + ["done"]
    assert [e.model_dump() for e in events[1::2]] == [s.model_dump() for s in whole.segments]
    assert [e.segment_id for e in events[:-1:2]] == [segment.id for segment in whole.segments]
    assert "".join(e.delta for e in events[:-1:2]) == events[-1].text == whole.text


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"known_speaker_names": ["a"]}, "in pairs"),
        ({"known_speaker_names": ["a"], "known_speaker_references": ["clip.wav"]}, "data URL"),
        (
            {"known_speaker_names": ["a"], "known_speaker_references": [data_url(b"x")]},
            "clip of 'a'",
        ),
        ({"known_speaker_names": ["a"], "response_format": "json"}, "needs response_format"),
    ],
)
def test_a_wrong_known_speaker_is_refused(create, given, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        create(**given)


def test_a_wrong_count_is_refused(server):
    assert (
        refusal(server.client.post("/align?speakers=0", content=DIALOGUE), 400)["param"]
        == "speakers"
    )


def test_the_command_writes_paragraphs_under_names(transcriber):
    done = run_cli("transcribe", "-", "--speaker", f"Bo B={OTHER_VOICE}", stdin=DIALOGUE)
    assert done.stdout == f"A: {TEXT}\n\nBo B: {TEXT}\n"


def test_pull_checks_the_speaker_models_and_models_lists_them():
    assert run_cli("pull", "speakers").stdout.splitlines()[1].endswith("embedding.onnx")
    assert "speakers (embedding)\n  download   28 MB" in run_cli("models").stdout
