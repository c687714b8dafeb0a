"""Whisper, on its real tiny checkpoint."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file, save_file

import wordspan
from support import fake_coreml
from support.media import noise, speech
from support.models import TINY_WHISPER, on_onnx
from support.servers import build_for_core_ml
from support.sounds import KINDS, silence, sound
from support.speech import DATA, plain, speech_set, word_errors
from support.whisper import PROMPTED, clip_named
from wordspan.audio.sample import PATH, TEXT
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.manifest import read_bundle_manifest
from wordspan.bundles.source import catalogue
from wordspan.families.whisper.driver import WhisperDriver
from wordspan.inference.model import Model
from wordspan.options import Options

RATE = 16_000


def clips_in(language):
    return [row for row in speech_set("world") if row["language"] == language]


def test_in_fp32_it_gives_transformers_tokens():
    driver = WhisperDriver(on_onnx(TINY_WHISPER, "fp32").resources)
    stored = json.loads((DATA / "whisper.json").read_text())
    for (clip, language), expected in zip(PROMPTED, stored, strict=True):
        [found] = driver.decode([clip_named(clip)], Options(language=language), ())
        assert [token.id for token in found.tokens] == expected


def test_a_minute_of_speech_gets_its_words_and_their_spans(whisper_transcriber):
    said = list(map(json.loads, (DATA / "speech/sentences.jsonl").read_text().splitlines()))
    transcript = whisper_transcriber.transcribe(DATA / "speech/sentences.opus")
    assert (transcript.language, transcript.warnings) == ("en", ())
    assert word_errors(" ".join(word["word"] for word in said), transcript.text) <= 0.06 * len(said)
    errors_s = [
        (abs(found.start - true["start"]) + abs(found.end - true["end"])) / 2
        for found in transcript.words
        for true in said
        if plain(found.word) == plain(true["word"]) and abs(found.start - true["start"]) < 0.5
    ]
    assert len(errors_s) > 0.9 * len(said)
    assert np.mean(errors_s) < 0.045


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_nobody_is_thanked_for_tones_or_music(whisper_transcriber, kind):
    for seed in range(3):
        assert whisper_transcriber.transcribe(sound(kind, seed), sample_rate=RATE).text == ""


@pytest.mark.parametrize("around", [silence(9), noise(9, 0.02), sound(KINDS[4], 1)])
def test_speech_gains_no_words_from_what_is_around_it(whisper_transcriber, around):
    assert whisper_transcriber.transcribe(around, sample_rate=RATE).text == ""
    found = whisper_transcriber.transcribe(np.hstack([around, speech(), around]), sample_rate=RATE)
    assert plain(found.text) == plain(TEXT)
    assert found.words[0].start == pytest.approx(len(around) / RATE + 0.26, abs=0.15)


def test_a_sentence_that_is_said_again_and_again_is_kept_or_warned_of(whisper_transcriber):
    found = whisper_transcriber.transcribe(speech(repeats=5), sample_rate=RATE)
    count = plain(found.text).count("place")
    assert count == 5 or (count < 5 and found.warnings)


def test_a_keyword_gives_its_spelling(whisper_transcriber):
    assert "PLACE" in whisper_transcriber.transcribe(PATH, keywords=["PLACE"]).text


def test_chinese_has_words_and_lines_without_spaces(whisper_transcriber):
    for row in clips_in("zh")[:3]:
        found = whisper_transcriber.transcribe(row["audio"], language="zh")
        assert "".join(word.word for word in found.words) == found.text.replace(" ", "")
        assert "\ufffd" not in found.text
        assert 1 < len(found.text) / len(found.words) < 4
        lines = found.render("srt", line_width=8).splitlines()
        assert max(len(line) for line in lines if "-->" not in line) <= 8


def test_an_arabic_subtitle_runs_from_right_to_left(whisper_transcriber):
    found = whisper_transcriber.transcribe(clips_in("ar")[0]["audio"], language="ar")
    assert found.render("srt").splitlines()[2].startswith("\N{RIGHT-TO-LEFT MARK}")


def test_a_translation_is_english_and_its_segments_lie_on_the_speech(whisper_transcriber):
    row = next(row for row in speech_set("multilingual") if row["language"] == "es")
    said, translated = (
        whisper_transcriber.transcribe(row["audio"], task=task)
        for task in ("transcribe", "translate")
    )
    assert (said.language, translated.language, translated.source_language) == ("es", "en", "es")
    assert translated.text != said.text
    assert translated.segments[0].start == pytest.approx(said.words[0].start, abs=0.3)
    assert translated.segments[-1].end == pytest.approx(said.words[-1].end, abs=0.3)


def test_a_model_that_cannot_translate_names_one_that_can(transcriber):
    assert not catalogue()["whisper-large-v3-turbo"].spec.translates
    with pytest.raises(wordspan.OptionError, match="whisper-small"):
        transcriber.transcribe(PATH, task="translate")


@pytest.mark.slow
def test_a_fine_tune_loads_in_shards_with_no_generation_config_or_fast_tokenizer(tmp_path):
    source = Path(snapshot_download(TINY_WHISPER, allow_patterns=["*.json", "*.safetensors"]))
    for name in ("config.json", "preprocessor_config.json", "vocab.json", "added_tokens.json"):
        shutil.copyfile(source / name, tmp_path / name)
    tensors = load_file(source / "model.safetensors")
    shards = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file(
            {n: t.astype("f2") for n, t in tensors.items() if shards[n] == shard}, tmp_path / shard
        )
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert wordspan.load(tmp_path).transcribe(PATH).text == TEXT


@pytest.mark.slow
def test_its_core_ml_package_gives_the_same_text_in_float16(tmp_path, monkeypatch):
    fake_coreml.install_for_one_test(monkeypatch, tmp_path / "events")
    folder = build_for_core_ml(TINY_WHISPER, tmp_path / "bundle")
    model = Model(Bundle("tiny", read_bundle_manifest(folder), folder), threads=2)
    assert wordspan.Transcriber(model).transcribe(PATH).text == TEXT
