"""What a release has written opens, whole, in every later one."""

import json
import shutil

import pytest

import wordspan
from support.checkpoints import digits, digits_cohere, expected_rows
from support.speech import DATA, shared
from support.wheels import import_or_skip_on_arm
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.manifest import read_bundle_manifest, read_manifest
from wordspan.inference.model import Model

SCHEMA_1 = "released/1e92481"


@pytest.mark.parametrize("path", sorted(DATA.glob("released/*.json")), ids=lambda path: path.stem)
def test_a_released_manifest_opens_whole(path):
    assert read_manifest(path).fields() == json.loads(path.read_text())


def test_every_released_bundle_opens_whole():
    folders = sorted(shared("released").glob("*/*/"))
    assert folders
    for folder in folders:
        written = json.loads((folder / "manifest.json").read_text())
        assert read_bundle_manifest(folder).fields() == written


@pytest.mark.parametrize(
    ("release", "precision"), [(SCHEMA_1, "int8"), ("released/87d203d", "fp32")]
)
@pytest.mark.parametrize(
    ("name", "checkpoint"), [("digits-tdt-onnx", digits), ("digits-cohere-onnx", digits_cohere)]
)
def test_a_released_onnx_bundle_transcribes_as_its_checkpoint_does(
    release, precision, name, checkpoint
):
    released, fresh = (
        wordspan.load(folder, runtime="onnx", precision=precision)
        for folder in (shared(f"{release}/{name}"), checkpoint())
    )
    for audio in sorted({row["audio"] for row in expected_rows(checkpoint())})[-4:]:
        words = released.transcribe(audio, language="en").words
        assert words
        assert words == fresh.transcribe(audio, language="en").words


@pytest.mark.parametrize(
    ("path", "checkpoint"),
    [
        (f"{SCHEMA_1}/digits-tdt-coreml", digits),
        pytest.param("released/87d203d/digits-tdt-coreml", digits, marks=pytest.mark.slow),
        pytest.param(
            "released/87d203d/digits-cohere-coreml", digits_cohere, marks=pytest.mark.slow
        ),
    ],
)
def test_a_released_core_ml_bundle_gives_the_references_text(
    tmp_path, monkeypatch, path, checkpoint
):
    fake_coreml = import_or_skip_on_arm("support.fake_coreml")
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    folder = shared(path)
    model = Model(Bundle(folder.name, read_bundle_manifest(folder), folder), threads=1)
    for row in expected_rows(checkpoint())[:4]:
        options = {"language": row.get("language"), "punctuation": row.get("punctuation")}
        assert wordspan.Transcriber(model).transcribe(row["audio"], **options).text == row["text"]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_embedding_table_is_refused_when_it_loads(tmp_path, kept):
    folder = shutil.copytree(
        shared(f"{SCHEMA_1}/digits-tdt-onnx"), tmp_path / "bundle", copy_function=shutil.copyfile
    )
    [table] = folder.glob("*_embed_f16.bin")
    table.write_bytes(table.read_bytes()[: int(table.stat().st_size * kept)])
    with pytest.raises(wordspan.ModelError, match=r"artifacts\.host\.embed: .* is not"):
        wordspan.load(folder)
