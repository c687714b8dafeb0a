"""The figures in docs/accuracy.md, on public recordings, through a real server."""

import json
import subprocess
import sys

import pytest

from support.speech import shared

pytestmark = pytest.mark.slow


def score(server, name):
    manifest, url = shared(f"speech/{name}/manifest.jsonl"), str(server.client.base_url)
    command = [sys.executable, shared("tools/score.py"), manifest, "--url", url]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def test_read_english(server):
    figures = score(server, "librispeech")
    assert figures["wer"] <= 1.7
    assert figures["auroc"] >= 0.85


def test_six_other_languages(server):
    assert score(server, "multilingual")["wer"] <= 2.6


def test_word_boundaries(server):
    assert score(server, "aligned")["boundary_ms"] <= 60
