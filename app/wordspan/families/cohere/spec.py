"""Cohere's part of a manifest, from the hub's configuration in NeMo's form."""

from collections.abc import Mapping
from typing import Any

from wordspan.families.attention.spec import AttentionArch, AttentionSpec
from wordspan.families.base import BUCKETS, Configs
from wordspan.families.cohere.prompt import PROMPT, piece_id, prompt_ids
from wordspan.families.fastconformer import SUBSAMPLING, FastConformerArch, FastConformerSpec
from wordspan.families.mel import NemoAudio
from wordspan.families.spec import require
from wordspan.families.traits import Traits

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


class CohereArch(AttentionArch, FastConformerArch):
    pass


class CohereSpec(AttentionSpec, FastConformerSpec):
    prompt_tokens = len(PROMPT)
    traits = Traits(
        is_frame_synchronous=False,
        edge_scorers="ctc",  # Attention puts a token on one frame inside its word, as CTC does.
        needs_language=True,
        drops_capitals_with_marks=True,
        worker_bytes=1.5e9,
    )

    arch: CohereArch
    audio: NemoAudio


def describe(configs: Configs) -> dict[str, Any]:
    model = configs.model
    _require_design(model["encoder"], ENCODER)
    _require_design(model["transf_decoder"]["config_dict"], DECODER)
    _require_design(configs.frontend, FRONTEND)
    languages = model["supported_languages"]
    for language in languages:  # Refused now, and not after gigabytes have been built.
        prompt_ids(configs.vocabulary, language)
    return {
        "languages": languages,
        "arch": _arch(model),
        "audio": _audio(configs.frontend, model["max_audio_clip_s"]),
        "decode": _decode(configs),
    }


def _require_design(section: Mapping[str, Any], supported: Mapping[str, Any]) -> None:
    for key, value in supported.items():
        require(section.get(key, value) == value, key, f"must be {value}")


def _arch(model: Mapping[str, Any]) -> dict[str, Any]:
    encoder = model["encoder"]
    decoder = model["transf_decoder"]["config_dict"]
    return {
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


def _decode(configs: Configs) -> dict[str, Any]:
    return {
        "pipeline": "attention",
        "driver": "ragged_batch_greedy",
        "vocab": configs.model["vocab_size"],
        "eos_token_id": piece_id("<|endoftext|>", configs.vocabulary),
        "pad_token_id": piece_id("<pad>", configs.vocabulary),
        "max_generation_delta": configs.model["decoding"]["beam"]["max_generation_delta"],
        "lanes": LANES,
    }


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
