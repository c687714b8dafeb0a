"""Granite's part of a manifest."""

from typing import Any

from wordspan.families.base import Configs
from wordspan.families.spec import ModelSpec, require, require_equal

LANGUAGES = ("en", "fr", "de", "es", "pt", "it", "ja")
FRAME_STACKING = 2


def describe(configs: Configs) -> dict[str, Any]:
    encoder, frontend = configs.model["encoder_config"], configs.frontend
    require(encoder["hidden_act"] == "silu", "hidden_act", "must be silu")
    require(frontend["delta_win_length"] == 3, "delta_win_length", "must be 3")
    require(frontend["logmel_floor_db"] == 8, "logmel_floor_db", "must be 8")
    classes = {
        "vocab": configs.model["vocab_size"],
        "blank_token_id": configs.model["pad_token_id"],
    }
    layout = {
        "frame_stacking": FRAME_STACKING,
        "subsample_layers": encoder["subsample_layers"],
        "attention_block": encoder["context_size"],
    }
    mel = {"flavor": "granite", "n_mels": frontend["num_mel_bins"], "normalize": False}
    return {
        "languages": LANGUAGES if "<|fr|>" in configs.vocabulary else ("en",),
        "arch": configs.encoder_sizes | classes | layout,
        "audio": configs.stft | mel,
        "decode": {"pipeline": "ctc", "driver": "ctc_greedy"} | classes,
    }


def check(spec: ModelSpec) -> None:
    require_equal("decode.pipeline", spec.decode.pipeline, "the driver's", "ctc")
    require_equal("arch.frame_stacking", spec.arch.frame_stacking, "Granite's", FRAME_STACKING)
    require(spec.arch.attention_block, "arch.attention_block", "is missing")
    require(not spec.audio.normalize, "audio.normalize", "Granite's frontend has no normalisation")
