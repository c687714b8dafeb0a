"""Cohere Transcribe: a small trained checkpoint, and what is known of the real one."""

import csv
import json
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from huggingface_hub import auth_check
from huggingface_hub.errors import HfHubHTTPError

import wordspan
from support.checkpoints import digits_cohere, expected_rows
from support.invariants import check_invariants
from support.keywords import ABSENT
from support.media import noise
from support.models import COHERE, on_onnx, read_16k
from support.speech import DATA, ROOT, plain, shared, speech_set
from support.tokens import FRAME, assemble
from support.wheels import import_or_skip_on_arm
from wordspan.audio.sample import PATH, TEXT, read_sample
from wordspan.backends import BACKENDS
from wordspan.bundles import build
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.checkpoint import for_target
from wordspan.bundles.source import catalogue
from wordspan.bundles.vocabulary import read_vocabulary
from wordspan.families.attention.decoder import Decoder
from wordspan.families.attention.silence import USUAL_SILENCE_S
from wordspan.families.base import encode
from wordspan.families.cohere.driver import CohereDriver
from wordspan.families.cohere.prompt import prompt_ids
from wordspan.families.mel import nemo_features, seeded_noise
from wordspan.inference.model import Model
from wordspan.options import Options
from wordspan.pipeline.language import require_language
from wordspan.processes.isolation import run_isolated
from wordspan.words.tokens import Token, render

REFERENCE = dict(np.load(DATA / "cohere.npz"))
ENGLISH = Options(language="en")
CONTRACT = "contracts/cohere-transcribe-03-2026"


def contract(name):
    return json.loads((shared(CONTRACT) / name).read_text("utf-8"))


@pytest.mark.parametrize("length", [1, 15, 16, 17, 31, 16_000])
def test_the_dither_is_pytorchs(length):
    np.testing.assert_allclose(seeded_noise(length), REFERENCE[f"noise_{length}"], 0, 1e-5)


@pytest.mark.parametrize("length", REFERENCE["lengths"])
def test_the_features_are_transformers(length):
    clip = np.resize(np.roll(read_sample(), 16_000), length)
    audio, rows = catalogue()[COHERE].spec.audio, REFERENCE[f"rows_{length}"]
    features = nemo_features(clip, audio)
    assert len(features) == rows[-1] + 1
    np.testing.assert_allclose(features[rows], REFERENCE[f"features_{length}"], 0, 2e-4)
    undithered = nemo_features(clip, audio.model_copy(update={"dither": 0}))
    assert abs(undithered[rows] - features[rows]).max() > 1e-3


def test_the_real_tokenizer_gives_the_published_prompts_text_and_speakers():
    vocabulary = read_vocabulary(shared(CONTRACT) / "tokenizer.json")
    ids, published = contract("token_ids.json"), contract("expected.json")["with_audio"]

    def text(token_ids):
        tokens = [Token(t, i * FRAME, (i + 1) * FRAME, 0.0) for i, t in enumerate(token_ids)]
        return assemble((0, render(tokens, vocabulary))).text

    assert prompt_ids(vocabulary, "en") == ids["prompt"]["en_punctuation"]
    for language, tag in ids["languages"].items():
        assert prompt_ids(vocabulary, language)[4:6] == [tag, tag]
    assert text(published["token_ids"]) == published["text"]
    labels = " ".join(["[SPEAKER_TURN]", *(f"[Speaker {n}]" for n in range(16))])
    assert text(range(ids["inclusive_ranges"]["all_special"][1] + 1)) == labels


def test_the_fourteen_languages_go_by_name_and_no_other_is_taken():
    spec = catalogue()[COHERE].spec
    names = "Arabic", "chinese", "Korean", "vietnamese", "zh-TW"
    assert [Options(language=n).language for n in names] == ["ar", "zh", "ko", "vi", "zh"]
    for name in names:
        require_language(spec, Options(language=name))
    with pytest.raises(wordspan.OptionError, match="no language 'ru'"):
        require_language(spec, Options(language="ru"))


@pytest.fixture(scope="module")
def resources():
    return on_onnx(digits_cohere(), "fp32").resources


@pytest.fixture(scope="module")
def clips():
    return [read_16k(row["audio"]) for row in speech_set("digits-short")]


@dataclass
class Recorded:
    """Keeps the inputs' shapes. Given `scripts`, it makes each lane write its own."""

    session: object
    scripts: tuple = ()
    buckets: tuple = ()
    shapes: list = field(default_factory=list)

    def run(self, inputs):
        self.shapes.append({name: array.shape for name, array in inputs.items()})
        outputs = self.session.run(inputs)
        for lane, script in enumerate(self.scripts):
            outputs["logits"][lane, script[max(inputs["position"].argmax() - 9, 0)]] = 1000
        return outputs


def record(resources, *scripts):
    encoder, step = (
        Recorded(resources.sessions["encoder"]),
        Recorded(resources.sessions["step"], scripts),
    )
    return replace(resources, sessions={"encoder": encoder, "step": step}), encoder, step


def ids_of(decoded):
    return [token.id for token in decoded.tokens]


class UnpunctuatedDriver(CohereDriver):
    """Half of the reference's rows were made with this prompt."""

    def prompt(self, language):
        with_marks, without = map(self.resources.vocabulary.index, ["<|pnc|>", "<|nopnc|>"])
        return [without if piece == with_marks else piece for piece in super().prompt(language)]


@pytest.mark.parametrize("index", range(4))
def test_ids_are_transformers_alone_and_in_batches_of_mixed_lengths(resources, index):
    rows = expected_rows(digits_cohere())[index::4]
    driver = (CohereDriver if rows[0]["punctuation"] else UnpunctuatedDriver)(resources)
    options = Options(language=rows[0]["language"])
    windows = [read_16k(row["audio"]) for row in rows]
    alone = [driver.decode([window], options, ())[0] for window in windows]
    assert [[*ids_of(decoded), 3] for decoded in alone] == [row["ids"] for row in rows]
    for size in (2, 3, 12):
        order = np.random.default_rng(size).permutation(len(rows))[:size]
        together = driver.decode([windows[i] for i in order], options, ())
        assert [d.tokens for d in together] == [alone[i].tokens for i in order]


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_long_neighbour_changes_not_even_a_probabilitys_last_bit(precision, clips):
    driver = CohereDriver(on_onnx(digits_cohere(), precision).resources)
    windows = [clips[5], np.concatenate(clips[2:10]), clips[0], np.concatenate(clips[:4])]
    together = driver.decode(windows, Options(language="ja"), ())
    for window, decoded in zip(windows, together, strict=True):
        assert driver.decode([window], Options(language="ja"), ())[0].tokens == decoded.tokens


def test_silence_never_reaches_the_model_and_keeps_its_lane(resources, clips):
    recorded, encoder, step = record(resources)
    silent = [np.zeros(32_000, np.float32), noise(3, 0.02), clips[0][:100], clips[0][:0]]
    assert not any(d.tokens for d in CohereDriver(recorded).decode(silent, ENGLISH, ()))
    assert (encoder.shapes, step.shapes) == ([], [])
    found = CohereDriver(recorded).decode([silent[1], clips[0]], ENGLISH, ())
    assert [(ids_of(d), d.warnings) for d in found] == [([], ()), ([545, 512], ())]
    assert len(encoder.shapes) == 1


def test_silence_around_speech_is_left_out_without_shifting_the_clock(resources, clips):
    recorded, encoder, _ = record(resources)
    quiet = noise(3.2, 1e-4)
    alone, padded = CohereDriver(recorded).decode(
        [clips[2], np.concatenate([quiet, clips[2], quiet])], ENGLISH, ()
    )
    encoded_s = [shapes["features"][0] / 100 for shapes in encoder.shapes]
    assert encoded_s[1] - encoded_s[0] < 2 * USUAL_SILENCE_S
    assert ids_of(padded) == ids_of(alone)
    for ours, theirs in zip(padded.tokens, alone.tokens, strict=True):
        assert abs(ours.start - len(quiet) - theirs.start) <= FRAME


def test_a_lane_that_loops_or_reaches_its_limit_is_reported(resources, clips):
    rambling, stuck = list(range(100, 300)), [545, *[548, 555] * 100]
    recovered, short = [*[548] * 40, 555, *[3] * 100], [548, 548, *[3] * 100]
    recorded, *_ = record(resources, rambling, stuck, recovered, short)
    found = CohereDriver(recorded).decode([clips[1]] * 4, ENGLISH, ())
    limit = 23 + 50  # The clip's frames, and the manifest's margin.
    assert list(map(ids_of, found)) == [rambling[:limit], stuck[:3], [548, 555], short[:2]]
    causes = f"limit of {limit} tokens", "repeats are left out", "repeats are left out"
    for decoded, cause in zip(found, causes, strict=False):
        [warning] = decoded.warnings
        assert cause in str(warning)
    assert found[3].warnings == ()


@dataclass
class Misrecognising:
    """Puts the token `wrong` one nat ahead wherever `right` would have won."""

    session: object
    right: int
    wrong: int
    buckets: tuple = ()

    def run(self, inputs):
        outputs = self.session.run(inputs)
        for logits in outputs["logits"]:
            if logits.argmax() == self.right:
                logits[self.wrong] = logits[self.right] + 1
        return outputs


def test_a_keyword_wins_a_close_choice_in_its_own_lane_and_is_no_surer_for_it(resources, clips):
    n, r = map(resources.vocabulary.index, "nr")
    step = Misrecognising(resources.sessions["step"], right=n, wrong=r)
    driver = CohereDriver(replace(resources, sessions={**resources.sessions, "step": step}))

    def decode(*keywords):
        found = driver.decode(
            [clips[2], clips[1], clips[0]], Options(language="en", keywords=keywords), ()
        )
        return [list(render(decoded.tokens, resources.vocabulary)) for decoded in found]

    plain_tokens, favoured = decode(), decode("seven", *ABSENT)
    assert [token.text for token in plain_tokens[1][:3]] == [" one", " seve", "r"]
    assert [token.text for token in favoured[1]] == [" one", " seve", "n", "."]
    assert favoured[1][2].log_prob == pytest.approx(plain_tokens[1][2].log_prob - 1, abs=1e-5)
    assert favoured[::2] == plain_tokens[::2]
    assert decode(*ABSENT) == plain_tokens


def test_the_cache_grows_without_forgetting(resources, clips, monkeypatch):
    features = nemo_features(clips[3], resources.spec.audio)
    rows = encode(resources.sessions["encoder"], features, len(features) // 8)

    def logits(block):
        monkeypatch.setattr("wordspan.families.attention.decoder.CACHE_BLOCK", block)
        decoder = Decoder(resources, [rows])
        return [decoder.step([token_id])[0] for token_id in range(480, 590)]

    np.testing.assert_allclose(logits(block=32), logits(block=512), 0, 1e-5)


def test_a_long_files_windows_decode_together_and_do_not_overlap(clips):
    model, batches = on_onnx(digits_cohere(), "fp32"), []
    step = model.resources.sessions["step"] = Recorded(model.resources.sessions["step"])
    recognize = model.recognize
    model.recognize = lambda windows, *args: batches.append(windows) or recognize(windows, *args)
    transcriber = wordspan.Transcriber(model)
    spaced = np.concatenate([part for clip in clips[:4] * 2 for part in (clip, noise(6, 1e-4))])
    transcript = transcriber.transcribe(spaced, sample_rate=16_000, language="en")
    assert [len(batch) for batch in batches] == [4, 4]
    assert {shapes["embedding"][0] for shapes in step.shapes} == {4}
    assert plain(transcript.text) == plain(
        " ".join(r["text"] for r in speech_set("digits-short")[:4] * 2)
    )

    batches.clear()
    without_pauses = noise(80, 0.02) + np.resize(clips[5], 80 * 16_000)
    check_invariants(
        transcriber.transcribe(without_pauses, sample_rate=16_000, language="en").to_dict()
    )
    [batch] = batches
    assert [a.end - b.start for a, b in pairwise(batch)] == [0, 0]


@pytest.fixture(scope="module")
def random_checkpoint(tmp_path_factory):
    out = tmp_path_factory.mktemp("random") / "checkpoint"
    script = ROOT / "scripts" / "random_checkpoint.py"
    subprocess.run([sys.executable, script, shared(CONTRACT), out], check=True)
    yield out
    (out / "model.safetensors").unlink()


def build_and_measure(manifest, checkpoint, folder):
    """The names of the tensors that were read, and this process's peak memory in GB."""
    weights, names = build.open_weights(checkpoint / "model.safetensors"), set()
    build.open_weights = lambda _: replace(weights, read=lambda n: names.add(n) or weights.read(n))
    build.build(manifest, checkpoint, folder)
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return names, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e9


@pytest.mark.slow
def test_the_real_size_gives_the_same_logits_on_both_runtimes(
    random_checkpoint, tmp_path, monkeypatch
):
    logits = {}
    for target, precision in [("onnx", "fp32"), ("coreml", "fp16")]:
        (folder := tmp_path / target).mkdir()
        logits[target] = real_size_logits(random_checkpoint, target, precision, folder, monkeypatch)
        shutil.rmtree(folder)
    np.testing.assert_allclose(logits["coreml"], logits["onnx"], atol=0.1)
    assert logits["onnx"].std() > 0.5


def real_size_logits(random_checkpoint, target, precision, tmp_path, monkeypatch):
    """Checks on the way that the build reads every weight, and keeps to its limits."""
    manifest = for_target(catalogue()[COHERE], BACKENDS[target], precision)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))  # For the child to find this file.
    names, peak_gb = run_isolated(partial(build_and_measure, manifest, random_checkpoint, tmp_path))
    largest_gb = max(path.stat().st_size for path in tmp_path.rglob("*")) / 1e9
    print(f"{target}: peak memory {peak_gb:.1f} GB, largest file {largest_gb:.1f} GB")
    with (shared(CONTRACT) / "tensors.tsv").open() as listing:
        listed = [row["name"] for row in csv.DictReader(listing, delimiter="\t")]
    # The reference computes its own window and filters too.
    unused = {n for n in listed if "featurizer" in n or n.endswith("num_batches_tracked")}
    assert names == set(listed) - unused
    assert peak_gb <= 12
    assert largest_gb > 2

    fake_coreml = import_or_skip_on_arm("support.fake_coreml")
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    crossed = fake_coreml.count_bytes(monkeypatch)
    resources = Model(Bundle(COHERE, manifest, tmp_path), threads=2).resources
    features = nemo_features(read_sample(), manifest.spec.audio)
    rows = encode(resources.sessions["encoder"], features, len(features) // 8)
    assert len(crossed) == (target == "coreml")
    crossed.clear()
    decoder = Decoder(resources, [rows])
    logits = np.concatenate([decoder.step([token_id])[0] for token_id in (13764, 7, 4)])
    assert logits.shape == (3, 16_384)
    assert sum(crossed) / len(logits) < 5e6
    for package in tmp_path.glob("*.mlpackage"):
        assert fake_coreml.cached_package(str(package)).past_limits() == []
    fake_coreml.cached_package.cache_clear()
    return logits


@pytest.mark.slow
def test_the_real_weights_give_the_published_words():
    try:
        auth_check(catalogue()[COHERE].source)
    except HfHubHTTPError as refusal:
        if refusal.response.status_code not in (401, 403, 404):
            raise
        pytest.skip("needs access to Cohere's weights, which are gated")
    transcriber, published = wordspan.load(COHERE), contract("expected.json")["with_audio"]
    transcript = transcriber.transcribe(
        shared(CONTRACT) / published["audio"]["file"], language="en"
    )
    assert plain(transcript.text) == plain(published["text"])
    check_invariants(transcript.to_dict())
    assert transcriber.transcribe(PATH, language="en", punctuation=False).text.split() == plain(
        TEXT
    )
