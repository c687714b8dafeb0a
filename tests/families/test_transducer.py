"""The transducer driver: on scripted graphs, and on the trained digit model."""

import json
from dataclasses import replace

import numpy as np
import pytest

from support.checkpoints import digits
from support.media import noise
from support.models import PARAKEET, Bucketed, on_onnx, read_16k
from support.servers import run_cli
from support.speech import shared
from wordspan import WordspanError
from wordspan.bundles.source import catalogue
from wordspan.families.base import Resources
from wordspan.families.parakeet.driver import TransducerDriver
from wordspan.keywords.tree import keyword_tree

SPEC = catalogue()[PARAKEET].spec
BLANK, FRAME, RATE = 8192, 1280, 16_000


class ScriptedGraphs:
    """Both graphs. The step answers with `(token, duration)` in turn, and counts in its state."""

    buckets, inputs = (), ("frame", "embedding", "h0", "c0", "h1", "c1")

    def __init__(self, *answers, peak=9.0):
        self.answers, self.peak, self.seen = iter(answers), peak, []

    def run(self, inputs):
        if "features" in inputs:
            return {"frames": np.arange(999, dtype=np.float32)[:, None]}
        self.seen.append(tuple(int(inputs[name].item()) for name in ("frame", "embedding", "c1")))
        token, duration = next(self.answers)
        logits = np.zeros((1, 8198), np.float32)
        logits[0, token], logits[0, 8193 + duration] = self.peak, 50
        return {"logits": logits} | {f"{name}_out": inputs[name] + 1 for name in self.inputs[2:]}

    def tokens(self, frames, spec=SPEC):
        table = np.arange(8193, dtype=np.float32)[:, None]
        resources = Resources(spec, {"encoder": self, "step": self}, embedding=table)
        return TransducerDriver(resources).tokens(noise(frames * 0.08, 0.1))


def test_a_blank_keeps_the_state_and_advances_at_least_a_frame():
    script = ScriptedGraphs((BLANK, 0), (7, 2), (BLANK, 3), (8, 0), (BLANK, 1))
    script.tokens(frames=7)
    assert script.seen == [(0, BLANK, 0), (1, BLANK, 0), (3, 7, 1), (6, 7, 1), (6, 8, 2)]


def test_a_token_spans_its_duration_and_at_least_a_frame_and_repeats_are_kept():
    found = ScriptedGraphs((7, 0), (7, 3), (7, 1)).tokens(frames=4)
    assert [(t.id, t.start // FRAME, t.end // FRAME) for t in found] == [
        (7, 0, 1),
        (7, 0, 3),
        (7, 3, 4),
    ]


def test_the_manifest_limits_the_tokens_on_a_frame_and_names_the_durations():
    assert [t.start for t in ScriptedGraphs(*[(7, 0)] * 99).tokens(frames=2)] == [0] * 10 + [
        FRAME
    ] * 10
    decode = SPEC.decode.model_copy(
        update={"max_symbols_per_step": 2, "durations": (0, 5, 6, 7, 8)}
    )
    found = ScriptedGraphs((7, 0), (7, 0), (7, 1), (7, 1)).tokens(
        7, SPEC.model_copy(update={"decode": decode})
    )
    assert [token.start // FRAME for token in found] == [0, 0, 1, 6]


def test_a_probability_is_over_the_token_logits_only():
    [token] = ScriptedGraphs((7, 1), peak=np.log(8192)).tokens(frames=1)
    assert np.exp(token.log_prob) == pytest.approx(0.5)


def test_an_overflow_is_an_error_and_not_silence():
    with pytest.raises(WordspanError, match="not finite"):
        ScriptedGraphs((7, 1), peak=np.nan).tokens(frames=1)


@pytest.mark.parametrize("frames", [0, 0.01, 0.2])
def test_less_than_two_mel_frames_run_nothing(frames):
    assert ScriptedGraphs().tokens(frames) == []


class ScriptedLogits(ScriptedGraphs):
    """A step that answers by the last token, with logits for the pieces in `VOCABULARY`."""

    VOCABULARY = ("▁kath", "rin", "ryn", "▁sat", "a")

    def __init__(self, table):
        self.table = table

    def run(self, inputs):
        if "features" in inputs:
            return super().run(inputs)
        last = int(inputs["embedding"].item())
        logits = np.full((1, 8198), -50, np.float32)
        logits[0, [BLANK, 8193 + 1]] = -20, 0
        for piece, logit in self.table.get(
            "" if last == BLANK else self.VOCABULARY[last], {}
        ).items():
            logits[0, self.VOCABULARY.index(piece)] = logit
        return {"logits": logits} | {f"{name}_out": inputs[name] for name in self.inputs[2:]}

    def spell(self, keyword):
        table = np.arange(8193, dtype=np.float32)[:, None]
        sessions = {"encoder": self, "step": self}
        driver = TransducerDriver(Resources(SPEC, sessions, self.VOCABULARY, table))
        found = driver.tokens(noise(0.4, 0.1), keyword_tree((keyword,), None))
        return [
            (self.VOCABULARY[t.id], t.start // FRAME, round(np.exp(t.log_prob), 2)) for t in found
        ]


@pytest.mark.parametrize(
    ("after_kath", "after_ryn", "expected"),
    [
        ({"rin": 0, "ryn": -1}, {"▁sat": 0}, [("ryn", 1, 0.27), ("▁sat", 2, 1)]),
        ({"rin": 0, "ryn": -9}, {"▁sat": 0}, [("rin", 1, 1)]),
        ({"rin": 0, "ryn": -1}, {"a": 0}, [("rin", 1, 0.73)]),
        ({"▁sat": 0, "ryn": -1}, {"▁sat": 0}, [("ryn", 1, 0.27), ("▁sat", 1, 1)]),
    ],
    ids=["close", "far", "the word goes on", "the next word keeps its frame"],
)
def test_a_keyword_is_tried_to_its_end_and_changes_nothing_if_it_fails(
    after_kath, after_ryn, expected
):
    script = ScriptedLogits({"": {"▁kath": 0}, "▁kath": after_kath, "ryn": after_ryn})
    assert script.spell("Kathryn") == [("▁kath", 0, 1), *expected]


@pytest.mark.parametrize("buckets", [(), (512, 1536, 3072), (3072,)])
def test_the_digit_model_takes_the_references_steps_whatever_the_padding(buckets):
    resources = on_onnx(digits(), "fp32").resources
    if buckets:
        encoder = Bucketed(resources.sessions["encoder"], buckets)
        resources = replace(resources, sessions=resources.sessions | {"encoder": encoder})
    for row in map(json.loads, (digits() / "expected.jsonl").read_text().splitlines()):
        steps = list(TransducerDriver(resources).steps(read_16k(shared("speech") / row["audio"])))
        assert [step.id for step in steps] == row["sequences"][1:]
        assert [step.duration for step in steps] == row["durations"][1:]


@pytest.mark.slow
def test_verify_holds_a_model_to_a_corpus(tmp_path):
    corpus = shared("speech/digits-long/manifest.jsonl")
    passed = run_cli(
        "verify", digits(), "--runtime", "onnx", "--precision", "int8", "--corpus", corpus
    )
    assert passed.returncode == 0
    assert all(fact in passed.stdout for fact in ("onnx in int8", "226 words", "real time", "cpu"))

    row = {"audio": str(corpus.parent / "00.flac"), "text": "other words"}
    (tmp_path / "wrong.jsonl").write_text(f"\ufeff{json.dumps(row)}\r\n\r\n")
    failed = run_cli("verify", digits(), "--corpus", tmp_path / "wrong.jsonl")
    assert failed.returncode == 1
    assert "wer_max" in failed.stderr.splitlines()[-1]
