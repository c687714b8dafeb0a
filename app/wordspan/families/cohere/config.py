"""Cohere's part of a manifest, from the NeMo form in which the hub has its configuration."""

from collections.abc import Mapping
from typing import Any

from wordspan.families.base import BUCKETS, Configs
from wordspan.families.cohere.prompt import PROMPT_LENGTH, piece_id, prompt_ids
from wordspan.families.fastconformer import SUBSAMPLING
from wordspan.families.spec import ModelSpec, require, require_equal

DRIVER = "ragged_batch_greedy"
LANES = 4
PREEMPHASIS = 0.97  # The checkpoint leaves it to the reference's default.
# NeMo can be configured in many ways. These are the ones that the networks here are written for.
ENCODER = {
    "self_attention_model": "rel_pos",
    "att_context_size": [-1, -1],
    "subsampling": "dw_striding",
    "causal_downsampling": False,
    "conv_norm_type": "batch_norm",
    "conv_context_size": None,
}
DECODER = {"hidden_act": "relu", "pre_ln": True}
FRONTEND = {"window": "hann", "normalize": "per_feature", "log": True, "frame_splicing": 1}


def describe(configs: Configs) -> dict[str, Any]:
    model, encoder = configs.model, configs.model["encoder"]
    decoder = model["transf_decoder"]["config_dict"]
    for section, supported in (encoder, ENCODER), (decoder, DECODER), (configs.frontend, FRONTEND):
        for key, value in supported.items():
            require(section.get(key, value) == value, key, f"must be {value}")
    arch = {
        "model_type": model["model_type"],
        "enc_hidden": encoder["d_model"],
        "enc_layers": encoder["n_layers"],
        "enc_heads": encoder["n_heads"],
        "vocab": model["vocab_size"],
        "subsampling_factor": encoder["subsampling_factor"],
        "scale_input": encoder["xscaling"],
        "decoder_layers": decoder["num_layers"],
        "decoder_hidden": decoder["hidden_size"],
        "decoder_heads": decoder["num_attention_heads"],
        "decoder_positions": decoder["max_sequence_length"],
    }
    decode = {
        "pipeline": "attention",
        "driver": DRIVER,
        "vocab": model["vocab_size"],
        "eos_token_id": piece_id("<|endoftext|>", configs.vocabulary),
        "pad_token_id": piece_id("<pad>", configs.vocabulary),
        "max_generation_delta": model["decoding"]["beam"]["max_generation_delta"],
        "lanes": LANES,
    }
    audio = _audio(configs.frontend, model["max_audio_clip_s"])
    languages = model["supported_languages"]
    for language in languages:  # Refused now, and not after gigabytes have been built.
        prompt_ids(configs.vocabulary, language, punctuation=True)
    return {"languages": languages, "arch": arch, "audio": audio, "decode": decode}


def _audio(frontend: Mapping[str, Any], longest_s: float) -> dict[str, Any]:
    rate, hop = frontend["sampling_rate"], frontend["n_window_stride"]
    longest = round(longest_s * rate / hop)
    longest += -longest % SUBSAMPLING
    return {
        "kind": "log_mel",
        "sample_rate": rate,
        "buckets": [*(bucket for bucket in BUCKETS[:-1] if bucket < longest), longest],
        "flavor": "nemo",
        "n_mels": frontend["feature_size"],
        "normalize": True,
        "n_fft": frontend["n_fft"],
        "win_length": frontend["n_window_size"],
        "hop_length": hop,
        "preemphasis": frontend.get("preemphasis", PREEMPHASIS),
        "dither": frontend["dither"],
    }


def check(spec: ModelSpec) -> None:
    arch, decode = spec.arch, spec.decode
    require_equal("decode.pipeline", decode.pipeline, "the driver's", "attention")
    require_equal("arch.subsampling_factor", spec.subsampling, "FastConformer's", SUBSAMPLING)
    require(spec.languages, "languages", "is empty, and the prompt must name one")
    for key in ("decoder_layers", "decoder_hidden", "decoder_heads"):
        require(getattr(arch, key), f"arch.{key}", "is missing or zero")
    divides = arch.decoder_hidden % arch.decoder_heads == 0
    require(divides, "arch.decoder_heads", "must divide decoder_hidden")
    has_room = arch.decoder_positions > PROMPT_LENGTH
    require(has_room, "arch.decoder_positions", "leaves no room after the prompt")
    for key in ("eos_token_id", "pad_token_id"):
        require(key in decode.model_fields_set, f"decode.{key}", "is missing")
        require(getattr(decode, key) < decode.vocab, f"decode.{key}", "is past the vocab")
