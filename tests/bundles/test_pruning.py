"""What a cache entry's key covers, and what is removed from the cache."""

import gc
import shutil
import sys
from pathlib import Path

import pytest
from filelock import FileLock

import wordspan
from support.checkpoints import random_granite
from support.servers import run_cli
from wordspan.bundles import cache
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import prepare

KEY = """
from wordspan.backends import PORTABLE
from wordspan.bundles.bundle import in_cache
from wordspan.bundles.source import locate
print(in_cache(locate("granite-5-ctc"), "", PORTABLE, "int8").folder.name)
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDSPAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "cache"


def test_a_builds_key_follows_the_code_that_shapes_it_and_no_other(tmp_path):
    def key_after(file, old, new):
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new))
        return run_cli(command=(sys.executable, "-Bc", KEY), cwd=tmp_path).stdout

    ignored, source = shutil.ignore_patterns("__pycache__"), Path(wordspan.__file__).parent
    package = shutil.copytree(source, tmp_path / "wordspan", ignore=ignored)
    shutil.copytree(source.parents[1] / "models", package / "models")
    (package / "families/parakeet/network.py").write_text(
        (package / "families/parakeet/network.py").read_text() + "UNUSED = 1\n"
    )
    (package / "families/granite/driver.py").write_text(
        (package / "families/granite/driver.py").read_text() + "UNUSED = 1\n"
    )
    first = run_cli(command=(sys.executable, "-c", KEY)).stdout
    assert first.startswith("granite-5-ctc-onnx-int8-")
    assert key_after("families/conformer.py", "encoders share.", "encoders have.") == first
    assert key_after("families/layers.py", "# Finite,", "# It is finite,") == first
    assert key_after("models/granite-5-ctc.json", '"verified": "', '"verified": "So: ') == first
    keys = [
        first,
        key_after("families/layers.py", "EPSILON = 1e-5", "EPSILON = 1e-6"),
        key_after("backends/onnx/emitter_int8.py", "1e-14", "1e-13"),
    ]
    assert len(set(filter(None, keys))) == 3


@pytest.mark.slow
def test_an_outdated_build_goes_once_nothing_uses_it(root, tmp_path):
    options = LoadOptions(str(random_granite(tmp_path / "tiny")), "onnx")
    first, in_use = prepare(options).folder, wordspan.load(options.model, runtime="onnx")
    shutil.rmtree(options.model)
    random_granite(tmp_path / "tiny", loudness=2)
    second = prepare(options).folder
    assert (run_cli("prune").stdout, first.is_dir()) == ("Freed 0.0 MB.\n", True)

    del in_use
    gc.collect()
    assert f"Removed {first} (0." in run_cli("prune").stdout
    assert not list(root.glob(f"*{first.name}*"))
    shutil.rmtree(options.model)
    random_granite(tmp_path / "tiny", loudness=3)
    assert (prepare(options).folder.is_dir(), second.exists()) == (True, False)


def test_what_another_machine_made_goes_only_when_asked(root, tmp_path, monkeypatch):
    theirs = root / f"packed-{'0' * 16}"
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("platform.node", lambda: "elsewhere")
        origin = {"runtime": "onnx", "label": "packed", "bundle": "gone", "role": "encoder"}
        cache.create_once(theirs, lambda folder: None, origin)
    prepare(LoadOptions(str(random_granite(tmp_path / "tiny")), "onnx"))
    assert theirs.is_dir()
    assert f"Removed {theirs}" in run_cli("prune").stdout


def test_prune_removes_our_leftovers_and_says_what_it_freed(root, tmp_path):
    def made(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(1_000_000))
        return path

    blobs, digest = tmp_path / "hub/models--nvidia--parakeet-tdt-0.6b-v3/blobs", "0" * 16
    gone = [
        made(root / f"granite-5-ctc-onnx-int8-{digest}/from-an-older-release"),
        made(root / f"compiled-{digest}/encoder.mlmodelc/weights"),
        made(root / f".tiny-onnx-fp32-{digest}.partial/half"),
        made(blobs / "abc.incomplete"),
    ]
    kept = [
        made(root / "my-bundle/manifest.json"),
        made(root / f".other-onnx-fp32-{digest}.partial/being-built"),
        made(blobs / "whole"),
        made(blobs / "def.incomplete"),
        made(tmp_path / "hub/models--somebody--else/blobs/abc.incomplete"),
        made(tmp_path / "elsewhere/manifest.json"),
    ]
    (root / f"linked-onnx-int8-{digest}").symlink_to(tmp_path / "elsewhere")
    downloading = FileLock(tmp_path / "hub/.locks" / blobs.parent.name / "def.lock")
    with cache.lock_for(root / f"other-onnx-fp32-{digest}"), downloading:
        done = run_cli("prune")
    assert done.stdout.splitlines()[-1] == "Freed 4.0 MB."
    assert [path for path in gone + kept if path.exists()] == kept
