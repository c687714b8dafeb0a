"""Cohere's part of a manifest, from the hub's configuration in NeMo's form, and its prompt."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from wordspan.families.base import BUCKETS, Configs
from wordspan.families.fastconformer import SUBSAMPLING, FastConformerArch, FastConformerSpec
from wordspan.families.spec import Decode, require
from wordspan.families.traits import Traits

LANES, MAX_LANES = 4, 16
# Caches come in whole blocks. A longer neighbour then adds only whole vectors of zeros to a lane's
# sums, which leaves even their rounding as it was.
CACHE_BLOCK = 64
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
DEFAULT_LANGUAGE = "en"
PROMPT = (
    "▁",  # It seems idle, but the model was trained with every position after it.
    "<|startofcontext|>",
    "<|startoftranscript|>",
    "<|emo:undefined|>",
    "<|{language}|>",  # Spoken,
    "<|{language}|>",  # and written.
    "<|{punctuation}|>",
    "<|noitn|>",
    "<|notimestamp|>",
    "<|nodiarize|>",
)


class CohereArch(FastConformerArch):
    decoder_layers: PositiveInt
    decoder_hidden: PositiveInt
    decoder_heads: PositiveInt
    decoder_positions: int = Field(gt=len(PROMPT))

    @property
    def decoder_head_size(self) -> int:
        return self.decoder_hidden // self.decoder_heads


class AttentionDecode(Decode):
    pipeline: Literal["attention"]
    driver: Literal["ragged_batch_greedy"]
    eos_token_id: NonNegativeInt
    pad_token_id: NonNegativeInt
    max_generation_delta: NonNegativeInt = 0
    """How many more tokens a window may have than it has encoder frames."""
    lanes: int = Field(1, ge=1, le=MAX_LANES)


class CohereSpec(FastConformerSpec):
    traits = Traits(
        is_frame_synchronous=False,
        edge_scorers="ctc",  # Attention puts a token on one frame inside its word, as CTC does.
        needs_language=True,
        drops_capitals_with_marks=True,
        worker_bytes=1.5e9,
    )

    arch: CohereArch
    decode: AttentionDecode

    @property
    def batch_size(self) -> int:
        return self.decode.lanes

    def prompt_language(self, requested: str | None) -> str:
        known = self.languages
        return requested or (DEFAULT_LANGUAGE if DEFAULT_LANGUAGE in known else known[0])

    def token_limit(self, frames: int) -> int:
        """NeMo's rule: a token for each encoder frame, and a few more. Speech takes a third."""
        room = self.arch.decoder_positions - len(PROMPT)
        return min(frames + self.decode.max_generation_delta, room) if frames else 0

    def cache_lengths(self, bucket: int) -> tuple[int, int]:
        """The encoder frames and the decoder positions that a bucket's step graph holds."""
        frames = bucket // self.subsampling
        return in_blocks(frames), in_blocks(len(PROMPT) + self.token_limit(frames))

    @model_validator(mode="after")
    def _can_decode(self) -> Self:
        require(self.languages, "languages", "is empty, and the prompt must name one")
        divides = self.arch.decoder_hidden % self.arch.decoder_heads == 0
        require(divides, "arch.decoder_heads", "must divide decoder_hidden")
        for key in ("eos_token_id", "pad_token_id"):
            self.require_token(key)
        return self


def in_blocks(length: int) -> int:
    return length + -length % CACHE_BLOCK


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
        "driver": "ragged_batch_greedy",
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


def prompt_ids(vocabulary: Sequence[str], language: str, *, punctuation: bool) -> list[int]:
    fields = {"language": language, "punctuation": "pnc" if punctuation else "nopnc"}
    return [piece_id(piece.format(**fields), vocabulary) for piece in PROMPT]


def piece_id(piece: str, vocabulary: Sequence[str]) -> int:
    if piece not in vocabulary:
        raise ValueError(f"the tokenizer has no {piece}")
    return vocabulary.index(piece)
