"""Granite's part of a manifest."""

from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from wordspan.families.base import Configs
from wordspan.families.spec import Arch, Audio, Decode, ModelSpec, require
from wordspan.families.traits import Traits

LANGUAGES = ("en", "fr", "de", "es", "pt", "it", "ja")


class GraniteArch(Arch):
    blank_token_id: NonNegativeInt
    frame_stacking: Literal[2]
    subsample_layers: tuple[NonNegativeInt, ...] = ()
    attention_block: PositiveInt


class GraniteAudio(Audio):
    flavor: Literal["granite"]
    normalize: Literal[False]


class CtcDecode(Decode):
    pipeline: Literal["ctc"]
    driver: Literal["ctc_greedy"]
    blank_token_id: NonNegativeInt


class GraniteSpec(ModelSpec):
    traits = Traits(
        is_frame_synchronous=True,
        edge_scorers="ctc",
        can_align=True,
        wants_lookahead=True,
        can_start_in_mid_phrase=True,
        invents_words=False,
        lone_word_padding_s=0.96,
    )

    arch: GraniteArch
    audio: GraniteAudio
    decode: CtcDecode

    @property
    def subsampling(self) -> int:
        return self.arch.frame_stacking << len(self.arch.subsample_layers)

    @property
    def feature_width(self) -> int:
        """Each mel bin has its delta too."""
        return 2 * self.audio.n_mels

    @model_validator(mode="after")
    def _can_decode(self) -> Self:
        self.require_agreement("blank_token_id")
        self.require_token("blank_token_id")
        return self


def describe(configs: Configs) -> dict[str, Any]:
    model, encoder, frontend = configs.model, configs.model["encoder_config"], configs.frontend
    require(encoder["hidden_act"] == "silu", "hidden_act", "must be silu")
    require(frontend["delta_win_length"] == 3, "delta_win_length", "must be 3")
    require(frontend["logmel_floor_db"] == 8, "logmel_floor_db", "must be 8")
    classes = {"vocab": model["vocab_size"], "blank_token_id": model["pad_token_id"]}
    layout = {"frame_stacking": 2, "subsample_layers": encoder["subsample_layers"]}
    layout["attention_block"] = encoder["context_size"]
    mel = {"flavor": "granite", "n_mels": frontend["num_mel_bins"], "normalize": False}
    return {
        "languages": LANGUAGES if "<|fr|>" in configs.vocabulary else ("en",),
        "arch": configs.encoder_sizes | classes | layout,
        "audio": configs.stft | mel,
        "decode": {"pipeline": "ctc", "driver": "ctc_greedy"} | classes,
    }
