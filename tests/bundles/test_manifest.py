"""Manifests, and the folders and hub ids that they are made from."""

import json
import shutil
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import wordspan
from support.checkpoints import digits, digits_cohere, edit_json, random_granite, writable_copy
from support.models import COHERE, PARAKEET
from support.servers import run_cli, running_server
from support.speech import shared, speech_set
from wordspan.audio.sample import PATH
from wordspan.backends import BACKENDS
from wordspan.bundles.checkpoint import describe, for_target
from wordspan.bundles.manifest import read_manifest
from wordspan.bundles.source import FOLDER, catalogue, locate
from wordspan.bundles.vocabulary import read_vocabulary

ENCODER = f"artifacts.graphs.{PARAKEET}_encoder"


def test_parakeets_manifest_has_the_values_of_schema_1():
    fields = json.loads((FOLDER / f"{PARAKEET}.json").read_text())
    state, durations = ["h0", "c0", "h1", "c1"], [0, 1, 2, 3, 4]
    decoding = {"vocab": 8193, "blank_token_id": 8192, "durations": durations}
    expected = {
        "target": {"backend": "coreml", "min_os": "macOS15"},
        "arch": decoding | {"enc_layers": 24, "max_symbols_per_step": 10, "joint_vocab_out": 8198},
        "audio": {"kind": "log_mel", "flavor": "nemo", "n_mels": 128, "normalize": True},
        "decode": decoding | {"driver": "ane_transducer_transcribe", "pred_state": state},
        "state": {"name": "", "kind": "explicit", "tensors": state, "shared_by": []},
        "success": {"parity": "wer", "wer_max": 0.05, "min_tok_per_s": 0},
    }
    for section, values in expected.items():
        assert values.items() <= fields[section].items()
    assert catalogue()[PARAKEET].fields() == fields


def test_the_catalogue_agrees_with_parakeets_own_configuration():
    derived = describe(shared("contracts/parakeet-tdt-0.6b-v3"), PARAKEET, "")
    derived = for_target(derived, BACKENDS["coreml"], "fp16")
    for key in ("spec", "artifacts", "plan"):
        assert getattr(derived, key) == getattr(catalogue()[PARAKEET], key)


def test_the_catalogue_agrees_with_coheres_own_configuration():
    folder, manifest = shared("contracts/cohere-transcribe-03-2026"), catalogue()[COHERE]
    derived, ids = describe(folder, COHERE, ""), json.loads((folder / "token_ids.json").read_text())
    derived = for_target(derived, BACKENDS["coreml"], "fp16")
    for key in ("spec", "files", "plan"):
        assert getattr(derived, key) == getattr(manifest, key)
    spec = manifest.spec
    assert (spec.decode.eos_token_id, spec.decode.pad_token_id) == (ids["eos"], ids["pad"])
    assert sorted(spec.languages) == sorted(ids["languages"])
    assert spec.window_samples >= 35 * 16_000


def test_a_catalogue_models_hub_id_means_its_pinned_revision():
    assert locate("nvidia/parakeet-tdt-0.6b-v3").manifest == catalogue()[PARAKEET]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("schema", 2),
        ("family", "llm"),
        ("success", None),
        ("arch.model_type", "wav2vec2"),
        ("arch.joint_vocab_out", 8193),
        ("arch.hidden_act", "gelu"),
        ("arch.attention_block", 128),
        ("target.backend", "cuda"),
        ("audio.flavor", "kaldi"),
        ("audio.buckets", [1536, 512]),
        ("audio.buckets", [500]),
        ("audio.buckets", []),
        ("audio.bukets", [512]),
        ("decode.vocab", 1025),
        ("decode.blank_token_id", 0),
        ("decode.durations", [0, 1, 2, 3, 5]),
        ("decode.blank_token_id", None),
        ("decode.lanes", 4),
        ("decode.n_durations", 4),
        ("decode.driver", "beam"),
        ("decode.pipeline", "ctc"),
        ("decode.pred_state", ["h", "c"]),
        ("state.tensors", ["a", "b", "c", "d"]),
        ("artifacts.host.embed", None),
        ("artifacts.host.tokenizer", "../tokenizer.json"),
        (f"{ENCODER}.package", "/models/encoder.mlpackage"),
        (f"{ENCODER}.compiled", "../../encoder.mlmodelc"),
        (f"{ENCODER}.precision", "fp32"),
        (f"{ENCODER}.compute_units", "tpu"),
        (f"{ENCODER}.stateful", True),
        ("plan.steps.0.op", "beam"),
        ("plan.steps.0.kind", "graph"),
        ("plan.steps", "none"),
        ("plan.steps.0.args.n_mels", 80),
        ("plan.steps.0.args.durations", None),
    ],
)
def test_a_wrong_manifest_is_refused_naming_the_key(tmp_path, key, value):
    check_refusal(PARAKEET, tmp_path, key, value)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("languages", []),
        ("arch.decoder_heads", 7),
        ("arch.decoder_heads", None),
        ("arch.decoder_positions", 10),
        ("audio.dither", -1),
        ("decode.eos_token_id", None),
        ("decode.pad_token_id", 16384),
        ("decode.lanes", 0),
    ],
)
def test_a_wrong_manifest_of_coheres_is_refused_naming_the_key(tmp_path, key, value):
    check_refusal(COHERE, tmp_path, key, value)


@pytest.mark.parametrize(
    ("file", "key", "value", "cause"),
    [
        ("config.json", "encoder.self_attention_model", "abs_pos", "must be rel_pos"),
        ("config.json", "transf_decoder.config_dict.pre_ln", False, "pre_ln: must be True"),
        ("config.json", "supported_languages", ["en", "xx"], r"tokenizer has no <\|xx\|>"),
        ("config.json", "encoder", None, "lacks 'encoder'"),
        ("preprocessor_config.json", "window", "hamming", "window: must be hann"),
    ],
)
def test_a_cohere_checkpoint_of_another_design_is_refused(tmp_path, file, key, value, cause):
    checkpoint = writable_copy(digits_cohere(), tmp_path / "digits")
    edit_json(checkpoint / file, key, value)
    with pytest.raises(wordspan.ModelError, match=cause):
        locate(str(checkpoint))


def check_refusal(model, folder, key, value):
    path = Path(shutil.copy(FOLDER / f"{model}.json", folder))
    edit_json(path, key, value)
    with pytest.raises(wordspan.ModelError) as refusal:
        read_manifest(path)
    assert str(refusal.value).startswith(f"{path}: {key}: ")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    out = tmp_path_factory.mktemp("built") / "new" / "digits"
    assert run_cli("build", digits(), "--target", "onnx", "--out", out).returncode == 0
    return out


@pytest.fixture
def bundle(built, tmp_path):
    return writable_copy(built, tmp_path / "moved")


def edit(bundle, section, key, value):
    """Change a value, and the plan's copy of it."""
    edit_json(bundle / "manifest.json", f"{section}.{key}", value)
    edit_json(bundle / "manifest.json", f"plan.steps.0.args.{key}", value)


@pytest.mark.slow
def test_a_bundle_and_a_checkpoint_are_served_under_their_folders_names(bundle):
    clip = speech_set("digits-short")[3]["audio"].read_bytes()
    with running_server("--model", bundle, "--model", digits(), "--runtime", "onnx") as server:
        served = [(m["name"], m["precision"]) for m in server.client.get("/ready").json()["models"]]
        assert served == [("moved", "fp32"), ("digits-tdt", "fp32")]
        answer = server.transcribe(clip, language="en")
        assert (answer["text"], answer["model"]) == ("zero zero five nine.", "moved")
        other = server.transcribe(clip, language="en", model="digits-tdt")
        assert other == answer | {"model": "digits-tdt"}


def test_a_missing_or_escaping_file_is_refused_naming_the_key(bundle, tmp_path):
    outside = shutil.move(bundle / "digits-tdt_embed_f16.bin", tmp_path)
    with pytest.raises(wordspan.ModelError, match=r"artifacts\.host\.embed: .* is missing"):
        wordspan.load(bundle)
    (bundle / "digits-tdt_embed_f16.bin").symlink_to(outside)
    with pytest.raises(wordspan.ModelError, match=r"artifacts\.host\.embed: .* links outside"):
        wordspan.load(bundle)


def test_a_bundle_refuses_another_precision(bundle):
    with pytest.raises(wordspan.OptionError, match="built for onnx in fp32"):
        wordspan.load(bundle, precision="int8")


def test_the_loader_obeys_buckets_and_the_frontend(bundle):
    def transcribe():
        windows = []

        return wordspan.load(bundle).transcribe(
            clip, progress=lambda *_: windows.append(1)
        ).text, len(windows)

    clip = speech_set("digits-long")[0]["audio"]
    text, windows = transcribe()
    edit(bundle, "audio", "normalize", False)
    assert transcribe()[0] != text
    edit(bundle, "audio", "buckets", [256])
    assert transcribe()[1] > windows


def test_state_names_that_the_graph_lacks_are_refused(bundle):
    edit(bundle, "decode", "pred_state", list("abcd"))
    edit_json(bundle / "manifest.json", "state.tensors", list("abcd"))
    with pytest.raises(wordspan.ModelError, match=r"decode\.pred_state"):
        wordspan.load(bundle)


@pytest.mark.parametrize("folder", ["models/digits-tdt", "contracts/parakeet-tdt-0.6b-v3"])
def test_both_tokenizer_files_hold_the_same_pieces(folder):
    pieces = read_vocabulary(shared(folder) / "tokenizer.model")
    assert read_vocabulary(shared(folder) / "tokenizer.json") == [*pieces, "<blank>"]


def test_a_checkpoint_may_have_only_the_sentencepiece_file(tmp_path):
    checkpoint = writable_copy(digits(), tmp_path / "digits")
    (checkpoint / "tokenizer.json").unlink()
    clip = speech_set("digits-short")[1]["audio"]
    assert wordspan.load(checkpoint, runtime="onnx").transcribe(clip).text == "one seven."


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", "{", "not JSON"),
        ("config.json", '{"model_type": "wav2vec2"}', "model_type is 'wav2vec2'"),
        ("config.json", '{"model_type": "parakeet_tdt"}', "lacks 'encoder_config'"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("tokenizer.json", "[]", "not a tokenizer"),
        ("model.safetensors", "version https://git-lfs", "damaged"),
    ],
)
def test_a_broken_checkpoint_is_one_line(tmp_path, file, content, cause):
    path = random_granite(tmp_path / "tiny") / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(wordspan.ModelError, match=cause):
        wordspan.load(path.parent, runtime="onnx")


class Hub(BaseHTTPRequestHandler):
    """Serves one folder as every repository. While `cut` is set, the weights break off halfway."""

    def do_HEAD(self):
        self.server.requests += 1
        path = self.server.folder / self.path.rpartition("/")[2]
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return content

    def do_GET(self):
        if self.server.cut and self.path.endswith(".safetensors"):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"\0" * 1000)
        else:
            self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class Gate(Hub):
    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Error-Code", self.server.code)
        self.send_header("Content-Length", 0)
        self.end_headers()


@contextmanager
def local_hub(handler, home, **state):
    """The server, and the environment in which it is the hub."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as hub:
        vars(hub).update(state)
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub, {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(home)}
        hub.shutdown()


@pytest.mark.parametrize(("status", "code"), [(401, "GatedRepo"), (403, "")])
def test_a_gated_model_says_to_accept_the_terms_and_log_in(tmp_path, status, code):
    with local_hub(Gate, tmp_path, status=status, code=code) as (_, env):
        done = run_cli("pull", COHERE, env=env)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    terms = (
        "accept the model's terms at https://huggingface.co/CohereLabs/cohere-transcribe-03-2026"
    )
    assert all(part in done.stderr.splitlines()[-1] for part in (str(status), terms, "log in"))


def test_a_hub_id_of_coheres_family_is_fetched_and_verified_in_its_corpus_language(tmp_path):
    clip = speech_set("digits-short")[1]["audio"]
    row = {"audio": str(clip), "text": "un sept", "language": "fr"}
    (tmp_path / "corpus.jsonl").write_text(json.dumps(row))
    with local_hub(Hub, tmp_path, folder=digits_cohere(), cut=False, requests=0) as (_, env):
        done = run_cli("verify", "example/digits", "--corpus", tmp_path / "corpus.jsonl", env=env)
    assert (done.returncode, "0.00% of 2 words" in done.stdout) == (0, True), done.stderr


@pytest.mark.slow
def test_a_hub_id_survives_a_broken_download_and_then_needs_no_hub(tmp_path):
    folder = random_granite(tmp_path / "tiny")
    with local_hub(Hub, tmp_path, folder=folder, cut=True, requests=0) as (hub, env):
        args = (
            "transcribe",
            PATH,
            "--model",
            "example/tiny",
            "--runtime",
            "onnx",
            "--format",
            "json",
        )
        broken = run_cli(*args, env=env)
        hub.cut = False
        first = run_cli(*args, env=env)
        requests = hub.requests
        again = run_cli(*args, env=env)
    assert (broken.returncode, "Traceback" in broken.stderr) == (1, False)
    assert "`wordspan pull example/tiny`" in broken.stderr.splitlines()[-1]
    assert json.loads(first.stdout)["model"] == "example/tiny"
    assert (again.stdout, hub.requests) == (first.stdout, requests)
