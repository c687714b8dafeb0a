"""Parakeet's part of a manifest."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from wordspan.families.base import Configs
from wordspan.families.fastconformer import FastConformerArch, FastConformerSpec
from wordspan.families.spec import Decode, require, require_equal
from wordspan.families.traits import Traits

LANGUAGES = (
    "bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it",
    "lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk",
)  # fmt: skip


class ParakeetArch(FastConformerArch):
    blank_token_id: NonNegativeInt
    decoder_layers: PositiveInt
    decoder_hidden: PositiveInt
    durations: tuple[NonNegativeInt, ...] = Field(min_length=1)
    max_symbols_per_step: PositiveInt
    hidden_act: Literal["relu"] = "relu"
    joint_vocab_out: PositiveInt


class TransducerDecode(Decode):
    pipeline: Literal["transducer"]
    driver: Literal["ane_transducer_transcribe"]  # Schema 1's name for it, on every runtime.
    blank_token_id: NonNegativeInt
    n_durations: PositiveInt
    durations: tuple[NonNegativeInt, ...]
    max_symbols_per_step: PositiveInt
    pred_state: tuple[str, ...]


class ParakeetSpec(FastConformerSpec):
    traits = Traits(
        is_frame_synchronous=True,
        edge_scorers="transducer",
        predicts_durations=True,
        guesses_at_edges=True,
        lone_word_padding_s=0.08,  # Its features are normalised over the clip, silence included.
    )

    arch: ParakeetArch
    decode: TransducerDecode

    @property
    def state_names(self) -> tuple[str, ...]:
        return self.decode.pred_state

    @model_validator(mode="after")
    def _can_decode(self) -> Self:
        arch, decode, count = self.arch, self.decode, len(self.decode.durations)
        self.require_agreement("blank_token_id", "durations", "max_symbols_per_step")
        require_equal("decode.n_durations", decode.n_durations, "the count of durations", count)
        self.require_token("blank_token_id")
        outputs = decode.vocab + count
        require_equal("arch.joint_vocab_out", arch.joint_vocab_out, "vocab + n_durations", outputs)
        has_all = len(set(decode.pred_state)) == len(decode.pred_state) == 2 * arch.decoder_layers
        require(has_all, "decode.pred_state", "must name an h and a c for each decoder layer")
        return self


def describe(configs: Configs) -> dict[str, Any]:
    model, encoder, frontend = configs.model, configs.model["encoder_config"], configs.frontend
    require(encoder["hidden_act"] == "silu", "hidden_act", "must be silu in the encoder")
    activation = encoder.get("subsampler_hidden_act", "relu")
    require(activation == "relu", "subsampler_hidden_act", "must be relu")
    layers, durations = model["num_decoder_layers"], model["durations"]
    same = "blank_token_id", "durations", "max_symbols_per_step"
    decoding = {"vocab": model["vocab_size"]} | {key: model[key] for key in same}
    layout = {key: encoder[key] for key in ("subsampling_factor", "scale_input")} | {
        "decoder_layers": layers,
        "decoder_hidden": model["decoder_hidden_size"],
        "hidden_act": model["hidden_act"],
        "joint_vocab_out": model["vocab_size"] + len(durations),
    }
    mel = {"flavor": "nemo", "n_mels": frontend["feature_size"], "normalize": True}
    state = [f"{kind}{layer}" for layer in range(layers) for kind in "hc"]
    driver = {"pipeline": "transducer", "driver": "ane_transducer_transcribe"}
    return {
        "languages": LANGUAGES if "<|fr|>" in configs.vocabulary else (),
        "arch": configs.encoder_sizes | decoding | layout,
        "audio": configs.stft | mel | {"preemphasis": frontend["preemphasis"]},
        "decode": driver | decoding | {"n_durations": len(durations), "pred_state": state},
    }
