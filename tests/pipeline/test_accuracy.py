"""The figures in docs/accuracy.md, on public recordings, over HTTP. `-s` prints them."""

import json
import subprocess
import sys

import pytest

from support.models import PARAKEET
from support.servers import running_server
from support.speech import plain, shared, speech_set

pytestmark = pytest.mark.slow
GRANITE = "granite-5-ctc"


@pytest.fixture(scope="module", params=[GRANITE, PARAKEET])
def served(request):
    with running_server("--model", request.param) as server:
        yield request.param, server


@pytest.fixture(scope="module")
def on_onnx(served):
    with running_server("--model", served[0], "--runtime", "onnx") as server:
        yield served[0], server


SCORES = {}


def score(served, name, tmp_path):
    """Once for each server and set."""
    key = served[1].process.pid, name
    if key not in SCORES:
        SCORES[key] = measure(*served, name, tmp_path)
    return SCORES[key]


def measure(model, server, name, tmp_path):
    rows = [row for row in speech_set(name) if model == GRANITE or row["language"] != "ja"]
    manifest, url = tmp_path / "manifest.jsonl", str(server.client.base_url)
    manifest.write_text("\n".join(json.dumps(row, default=str) for row in rows))
    command = [sys.executable, shared("tools/score.py"), manifest, "--url", url]
    figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    print(model, server.client.get("/ready").json()["models"][0]["runtime"], name, figures)
    return figures


def test_read_english(served, tmp_path):
    figures = score(served, "librispeech", tmp_path)
    assert figures["wer"] <= {GRANITE: 1.7, PARAKEET: 2.1}[served[0]]
    assert figures["auroc"] >= 0.85


def test_other_languages(served, tmp_path):
    """Of 840 words, Granite gets 22 to 24 wrong, as each processor's int8 rounds: 2.62 to 2.86."""
    limit = {GRANITE: 2.9, PARAKEET: 3.3}[served[0]]
    assert score(served, "multilingual", tmp_path)["wer"] <= limit


@pytest.mark.parametrize(
    ("name", "points"),
    [("librispeech", 0.15), ("multilingual", 0.15), ("aligned", 0.15), ("conversational", 1)],
)
def test_the_native_backend_is_as_accurate(served, on_onnx, tmp_path, name, points):
    if served[1].client.get("/ready").json()["models"][0]["runtime"] != "native":
        pytest.skip("auto takes another runtime on this processor")
    ours, theirs = (score(each, name, tmp_path) for each in (served, on_onnx))
    assert ours["wer"] <= theirs["wer"] + points
    # In the meetings, one "Okay" that is scored against another moves the mean by 28 ms.
    if name == "aligned":
        assert ours["boundary_ms"] <= theirs["boundary_ms"] + 1


def test_the_language_is_identified(server):
    rows = speech_set("multilingual")
    right = sum(
        server.transcribe(r["audio"].read_bytes())["language"] == r["language"] for r in rows
    )
    print(f"language right in {right} of {len(rows)}")
    assert right >= 0.95 * len(rows)


def test_word_boundaries(served, tmp_path):
    assert score(served, "aligned", tmp_path)["boundary_ms"] <= 42


def test_word_boundaries_in_meetings(on_onnx, tmp_path):
    """On one runtime, since a single "Okay" that is scored against another adds 28 ms."""
    assert score(on_onnx, "conversational", tmp_path)["boundary_ms"] <= 115


@pytest.mark.parametrize("fixture", ["onnx_transcriber", "onnx_parakeet_transcriber"])
def test_doubt_about_a_capital_is_no_doubt_about_the_word(fixture, request):
    transcriber, rows = request.getfixturevalue(fixture), speech_set("librispeech")[::7]
    firsts = [
        (transcriber.transcribe(row["audio"]).words[0], plain(row["text"])[0]) for row in rows
    ]
    tinted = [w.word for w, right in firsts if plain(w.word) == [right] and w.confidence < 0.9]
    assert len(tinted) <= 2, tinted
