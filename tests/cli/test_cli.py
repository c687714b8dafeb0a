"""The `wordspan` command."""

import json
import sys

import pytest

from support.media import NOT_AUDIO, encode, sndfile, speech
from support.servers import run_cli
from wordspan.audio.sample import PATH, TEXT

pytestmark = pytest.mark.usefixtures("transcriber")  # Fills the cache.


def test_text_is_all_that_is_printed():
    done = run_cli("transcribe", PATH)
    assert (done.returncode, done.stdout, done.stderr) == (0, TEXT + "\n", "")


def test_json_is_the_servers_body_one_line_a_file_and_a_dash_reads_standard_input(server):
    m4a = encode(speech(), 16_000, "ipod", "aac")
    flags = "--format", "json", "--spans", "frames", "--language", "French"
    done = run_cli("transcribe", PATH, "-", *flags, stdin=m4a)
    expected = [
        server.transcribe(a, spans="frames", language="fr") for a in (PATH.read_bytes(), m4a)
    ]
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert [line.pop("file") for line in lines] == [str(PATH), "-"]
    assert lines == expected


@pytest.mark.parametrize(("form", "opening"), [("srt", "1\n00:00:00,"), ("vtt", "WEBVTT\n\n00:")])
def test_each_input_gets_its_own_output_file(tmp_path, form, opening):
    inputs = [tmp_path / name for name in ("talk.wav", "talk.flac", "día 1.2.wav")]
    for path in inputs:
        path.write_bytes(sndfile(speech()[:40_000]))
    done = run_cli(
        "transcribe", *inputs, "--format", form, "--output-dir", tmp_path / "new" / "out"
    )
    written = {path.name: path.read_text() for path in (tmp_path / "new" / "out").iterdir()}
    assert (done.returncode, done.stdout) == (0, "")
    assert set(written) == {f"talk.wav.{form}", f"talk.flac.{form}", f"día 1.2.{form}"}
    assert all(text.startswith(opening) and "Every word" in text for text in written.values())


def test_each_bad_file_is_one_line_and_the_others_are_still_done(tmp_path):
    causes = {tmp_path: "directory", tmp_path / "no\nsuch.wav": "No such file"}
    for name, (content, cause) in NOT_AUDIO.items():
        (tmp_path / name).write_bytes(content)
        causes[tmp_path / name] = cause
    done = run_cli("transcribe", *causes, PATH)
    assert (done.returncode, done.stdout) == (1, TEXT + "\n")
    for line, (path, cause) in zip(done.stderr.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"wordspan: {path}: ".replace("\n", "\\n"))
        assert cause in line.partition(f"{path.name[-4:]}: ")[2]


@pytest.mark.slow
def test_a_long_file_shows_progress_on_standard_error():
    done = run_cli("transcribe", "-", stdin=sndfile(speech(repeats=13)))
    assert "/65 s" in done.stderr
    assert done.stdout.count("\n") == 1


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["transcribe"], "Missing argument"),
        (["transcribe", PATH, "--fromat", "srt"], "--fromat"),
        (["transcribe", PATH, "--format", "doc"], "'doc'"),
        (["transcribe", PATH, "--spans", "exact"], "refined or frames"),
        (["transcribe", PATH, "--language", "ru"], "en, fr"),
        (["transcribe", PATH, "--model", "whisper"], "granite-5-ctc"),
        (["transcribe", PATH, "--format", "srt", "--format", "vtt"], "need --output-dir"),
        (["transcribe", PATH, "--server", "localhost", "--threads", 1], "--threads doesn't apply"),
        (["transcribe", PATH, "--speaker", "Ana"], "a name, =, and a file"),
        (["pull", "whisper"], "Unknown model"),
        (["verify", ""], "Unknown model"),
        (["serve", "--model", "whisper"], "Unknown model"),
        (["serve", "--precision", "int4"], "int8, fp32 or fp16"),
        pytest.param(
            ["serve", "--runtime", "coreml"],
            "only on a Mac",
            marks=pytest.mark.skipif(sys.platform == "darwin", reason="this is a Mac"),
        ),
        (["serve", "--runtime", "onnx", "--precision", "fp16"], "int8 or fp32"),
        (["serve", "--compute-units", "cpuOnly"], "Core ML only"),
        (["build", "granite-5-ctc", "--target", "onnx", "--out", PATH.parent], "in the way"),
        (["verify", "--corpus", PATH], "not UTF-8"),
        (["verify", "--corpus", __file__], "line 1"),
        (["serve", "--workers", "0"], "--workers"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(args, cause):
    done = run_cli(*args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_a_wrong_variable_is_named():
    done = run_cli("serve", env={"WORDSPAN_PORT": "eighty"})
    assert done.returncode == 2
    assert "WORDSPAN_PORT is 'eighty'" in done.stderr


def test_models_lists_what_is_cached(transcriber, tmp_path):
    assert f"{transcriber._model.bundle.runtime} int8" in run_cli("models").stdout
    listing = run_cli("models", env={"WORDSPAN_CACHE": str(tmp_path)}).stdout
    assert "yes (" not in listing
    assert all(fact in listing for fact in ("granite-5-ctc", "en fr de", "948 MB", "ONNX Runtime"))
    assert all(fact in listing for fact in ("© NVIDIA, CC-BY-4.0", "not yet run on a Mac"))
