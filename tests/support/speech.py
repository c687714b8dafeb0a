"""Word errors, and the public recordings that may lie beside the checkout."""

import json
from pathlib import Path

import jiwer
import pytest
from whisper_normalizer.basic import BasicTextNormalizer

SHARED = Path(__file__).parents[3] / "shared"
PLAIN = BasicTextNormalizer()


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs {path} of the public test data, which is not beside this checkout")
    return SHARED / path


def speech_set(name):
    folder = shared(f"speech/{name}")
    rows = map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines())
    return [row | {"audio": folder / row["audio"]} for row in rows]


def plain(text):
    """Words without case or punctuation."""
    return PLAIN(text).split()


def word_errors(reference, hypothesis):
    edits = jiwer.process_words(" ".join(plain(reference)), " ".join(plain(hypothesis)))
    return edits.substitutions + edits.deletions + edits.insertions
