"""Parakeet's part of a manifest."""

from typing import Any

from wordspan.families.base import Configs
from wordspan.families.fastconformer import SUBSAMPLING
from wordspan.families.spec import ModelSpec, require, require_equal

DRIVER = "ane_transducer_transcribe"
LANGUAGES = (
    "bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it",
    "lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk",
)  # fmt: skip


def describe(configs: Configs) -> dict[str, Any]:
    model, encoder, frontend = configs.model, configs.model["encoder_config"], configs.frontend
    require(encoder["hidden_act"] == "silu", "hidden_act", "must be silu in the encoder")
    require(
        encoder.get("subsampler_hidden_act", "relu") == "relu",
        "subsampler_hidden_act",
        "must be relu",
    )
    layers, durations = model["num_decoder_layers"], model["durations"]
    decoding = {
        "vocab": model["vocab_size"],
        "blank_token_id": model["blank_token_id"],
        "durations": durations,
        "max_symbols_per_step": model["max_symbols_per_step"],
    }
    layout = {
        "subsampling_factor": encoder["subsampling_factor"],
        "scale_input": encoder["scale_input"],
        "decoder_layers": layers,
        "decoder_hidden": model["decoder_hidden_size"],
        "hidden_act": model["hidden_act"],
        "joint_vocab_out": model["vocab_size"] + len(durations),
    }
    mel = {"flavor": "nemo", "n_mels": frontend["feature_size"], "normalize": True}
    state = [f"{kind}{layer}" for layer in range(layers) for kind in "hc"]
    driver = {"pipeline": "transducer", "driver": DRIVER}
    return {
        "languages": LANGUAGES if "<|fr|>" in configs.vocabulary else (),
        "arch": configs.encoder_sizes | decoding | layout,
        "audio": configs.stft | mel | {"preemphasis": frontend["preemphasis"]},
        "decode": driver | decoding | {"n_durations": len(durations), "pred_state": state},
    }


def check(spec: ModelSpec) -> None:
    arch, decode = spec.arch, spec.decode
    require_equal("decode.pipeline", decode.pipeline, "the driver's", "transducer")
    require_equal("arch.subsampling_factor", spec.subsampling, "FastConformer's", SUBSAMPLING)
    for key in ("decoder_layers", "decoder_hidden", "durations", "max_symbols_per_step"):
        require(getattr(arch, key), f"arch.{key}", "is missing or zero")
    outputs = decode.vocab + decode.n_durations
    require_equal("arch.joint_vocab_out", arch.joint_vocab_out, "vocab + n_durations", outputs)
    has_all = len(set(decode.pred_state)) == len(decode.pred_state) == 2 * arch.decoder_layers
    require(has_all, "decode.pred_state", "must name an h and a c for each decoder layer")
