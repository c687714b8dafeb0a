"""Timing another model's words with Granite's real weights."""

from dataclasses import replace

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from support.media import speech
from support.models import PARAKEET, Bucketed, on_onnx, read_16k
from support.recordings import RATE, boundary_ms, joined
from support.speech import plain, speech_set
from support.tokens import Replay
from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.families.base import Hypothesis
from wordspan.families.granite.driver import CtcDriver
from wordspan.inference.recognition import retime
from wordspan.options import Options
from wordspan.pipeline.executor import run_sync
from wordspan.pipeline.runner import Runner
from wordspan.words.tokens import Token
from wordspan.words.word import group


@pytest.fixture(scope="module")
def granite(transcriber):
    return transcriber._model


@pytest.fixture(scope="module")
def tokens(granite):
    """Those of the built-in clip."""
    return granite.recognize([Window(0, speech())], Options())[0].tokens


def retimed(granite, window, tokens):
    return retime(granite, window, Hypothesis(tokens, "en")).tokens


def spans(tokens):
    return np.array([(word.start, word.end) for word in group(tokens)[1]])


def test_retiming_moves_tokens_and_changes_nothing_else(granite, tokens, monkeypatch):
    clip = speech()
    window = Window(7 * RATE, np.tile(clip, 7))
    true = [t.within(n * len(clip), window.end) for n in range(7) for t in tokens]
    vague = [token.within(6000, len(window.samples)) for token in true]

    # The window is longer than the longest bucket.
    encoder = Bucketed(granite.resources.sessions["encoder"], granite.spec.audio.buckets)
    driver = CtcDriver(replace(granite.resources, sessions={"encoder": encoder}))
    monkeypatch.setattr(granite, "_driver", driver)
    timed = retimed(granite, window, vague)
    assert [replace(t, start=0, end=0) for t in timed] == [replace(t, start=0, end=0) for t in true]
    assert spans(timed) == pytest.approx(spans(true), abs=2560)


def test_a_word_that_retiming_can_not_find_keeps_its_own_time(granite, tokens):
    samples = speech()
    late = replace(tokens[0], text=" Zyxwv", start=len(samples) + 8000, end=len(samples) + 9000)
    assert retimed(granite, Window(0, np.pad(samples, (0, RATE))), [*tokens, late])[-1] == late


def test_a_speaker_label_is_not_taken_for_a_spoken_word(granite, tokens):
    label = Token(0, 0, 1280, 0.0, text=" [Speaker 0]", kind="speaker")
    rest = [token for token in tokens if token.start >= group(tokens)[1][1].start]
    for given in [label, *rest], [label]:
        assert retimed(granite, Window(0, speech()), given)[0] == label


@pytest.mark.slow
def test_word_boundaries_of_another_models_words_once_retimed(granite):
    parakeet, found, words = on_onnx(PARAKEET, "int8"), [], []
    for row in speech_set("aligned")[::2]:
        window = Window(0, read_16k(row["audio"]))
        [hypothesis] = parakeet.recognize([window], Options())
        hypothesis = Hypothesis(retimed(granite, window, hypothesis.tokens))
        replay = Replay({window: hypothesis}, AudioInfo(RATE, window.end))
        result = run_sync(Runner(replay, granite.bundle, Options()).transcribe(replay))
        ours, theirs = result.to_transcript().words, joined([row])[1]
        edits = Levenshtein.opcodes(
            [str(plain(w.word)) for w in ours], [str(plain(w[0])) for w in theirs]
        )
        for same in (edit for edit in edits if edit.tag == "equal"):
            found += ours[same.src_start : same.src_end]
            words += theirs[same.dest_start : same.dest_end]
    print(f"{boundary_ms(found, words):.1f} ms over {len(words)} words")
    assert boundary_ms(found, words) <= 50
