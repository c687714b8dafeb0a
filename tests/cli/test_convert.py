import json
import sys

import docx
import pytest
import soundfile

from support.servers import run_cli
from support.transcripts import typed
from wordspan.audio.sample import PATH

SAID = typed("A: Um, ask Ana Ruiz.", "B: In twenty five days.", duration=4.999)


@pytest.fixture
def saved(tmp_path):
    SAID.write(path := tmp_path / "talk.json")
    return path


def test_a_saved_answer_becomes_a_named_document_with_no_model_or_runtime(saved, tmp_path):
    flags = "--rename", "A=Dr. Lee", "--numbers", "digits", "--no-fillers", "--format", "docx"
    command = sys.executable, "-X", "importtime", "-m", "wordspan"
    done = run_cli("convert", saved, *flags, "--output-dir", tmp_path / "out", command=command)
    assert done.returncode == 0, done.stderr
    texts = [block.text for block in docx.Document(tmp_path / "out/talk.docx").paragraphs]
    assert texts[2:] == ["[00:00:00] Dr. Lee: Ask Ana Ruiz.", "[00:00:01] B: In 25 days."]
    assert not any(f" {name}\n" in done.stderr for name in ("onnxruntime", "av", "fastapi"))


def test_a_folder_is_converted_and_one_bad_file_fails_alone(saved, tmp_path):
    (tmp_path / "bad.json").write_text("{")
    done = run_cli("convert", tmp_path, "--format", "md", "--output-dir", tmp_path / "out")
    assert done.returncode == 1
    assert "bad.json" in done.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["talk.md"]


def test_a_phrase_that_matches_nothing_makes_the_status_1(saved):
    found, absent = (
        run_cli("convert", saved, "--hide", name) for name in ("ana ruiz", "Anna Ruis")
    )
    assert (found.returncode, absent.returncode) == (0, 1)
    assert "ask [hidden]" in found.stdout
    assert "'ana ruiz': 1 hidden." in found.stderr
    assert "Near miss at 0.8 s" in absent.stderr


def test_a_name_is_hidden_in_the_title_too(tmp_path):
    SAID.write(path := tmp_path / "Ana_Ruiz interview.json")
    assert run_cli("convert", path, "--hide", "Ana Ruiz", "--format", "md").stdout.startswith(
        "# [hidden] interview"
    )


def test_the_recording_is_written_without_the_hidden_words(saved, tmp_path):
    flags = "--hide", "Ana Ruiz", "--audio", PATH, "--audio-out", tmp_path / "out.flac"
    assert run_cli("convert", saved, *flags).returncode == 0
    samples, rate = soundfile.read(tmp_path / "out.flac")
    assert samples.any()
    assert not samples[round(0.8 * rate) : round(1.5 * rate)].any()


def test_the_saved_answer_is_never_replaced_by_its_edited_copy(saved):
    done = run_cli(
        "convert", saved, "--hide", "Ana", "--format", "json", "--output-dir", saved.parent
    )
    assert done.returncode == 0, done.stderr
    texts = [json.loads(path.read_bytes())["text"] for path in saved.parent.glob("*.json")]
    assert sorted("Ana" in text for text in texts) == [False, True]
