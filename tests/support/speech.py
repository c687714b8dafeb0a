"""Word errors, and the public recordings that may lie beside the checkout."""

import json
import re
from pathlib import Path

import jiwer
import pytest
import soundfile
from whisper_normalizer.basic import BasicTextNormalizer

ROOT = Path(__file__).parents[2]
DATA, SUPPORT, SHARED = ROOT / "tests/data", ROOT / "tests/support", ROOT.parent / "shared"
CHAPTERS = ["121-127105", "2830-3979"]
PLAIN = BasicTextNormalizer()


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs {path} of the public test data, which is not beside this checkout")
    return SHARED / path


def speech_set(name):
    folder = shared(f"speech/{name}")
    rows = map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines())
    return [row | {"audio": folder / row["audio"]} for row in rows]


def chapter_of(name):
    """Its text, and its utterances at 16 kHz."""
    rows = [r for r in speech_set("librispeech") if r["whole_chapter"] and r["chapter"] == name]
    clips = [soundfile.read(row["audio"], dtype="float32")[0] for row in rows]
    return " ".join(row["text"] for row in rows), clips


def plain(text):
    """Words without case or punctuation."""
    return PLAIN(text).split()


OLD_SPELLING = re.compile(r"\b(?:(to) (day)|(for) (ever))\b")


def word_errors(reference, hypothesis):
    """The books that were read also spell "to-day" and "for ever"."""
    texts = (" ".join(plain(text)) for text in (reference, hypothesis))
    edits = jiwer.process_words(*(OLD_SPELLING.sub(r"\1\2\3\4", text) for text in texts))
    return edits.substitutions + edits.deletions + edits.insertions


def sentences():
    """The synthetic speech that any clone has, as `(text, samples)` for each sentence."""
    words = map(json.loads, (DATA / "speech/sentences.jsonl").read_text().splitlines())
    samples, rate = soundfile.read(DATA / "speech/sentences.opus", dtype="float32")
    assert rate == 16_000
    found, sentence = [], []
    for word in words:
        sentence.append(word)
        if word["word"][-1] in ".?":
            start, end = (round(s * rate) for s in (sentence[0]["start"] - 0.3, word["end"] + 0.2))
            found.append((" ".join(w["word"] for w in sentence), samples[start:end]))
            sentence = []
    return found
