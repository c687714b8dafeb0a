"""Whisper's part of a manifest, from the hub's configuration."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from wordspan.families.attention.spec import AttentionArch, AttentionDecode, AttentionSpec
from wordspan.families.base import Configs
from wordspan.families.spec import Audio, require
from wordspan.families.traits import Traits
from wordspan.text.language_names import language_code

SUBSAMPLING = 2
LANGUAGE_TAG = re.compile(r"<\|([a-z]{2,3})\|>")
ENGLISH_VOCAB = 51_864  # Of the models that know nothing else, and take no language or task.
SMALL_SIZE = 12 * 768**2  # The encoder's layers, times the square of its width.
# By the encoder's layers. Several of tiny's and medium's alignment heads look a token ahead.
LOOKAHEAD_NATS = {4: 4.0, 24: 4.0}


class WhisperArch(AttentionArch):
    alignment_heads: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = Field(min_length=1)
    """The layer and head of each cross-attention that follows the speech."""


class WhisperAudio(Audio):
    flavor: Literal["whisper"]


class WhisperDecode(AttentionDecode):
    lanes: Literal[1] = 1
    """Each window may be in another language, and so have a prompt of its own."""
    start_token_id: NonNegativeInt
    no_timestamps_token_id: NonNegativeInt
    """All later ids are times, a frame apart."""
    language_token_ids: tuple[NonNegativeInt, ...] = ()
    """In the order of `languages`."""
    transcribe_token_id: NonNegativeInt | None = None
    translate_token_id: NonNegativeInt | None = None
    suppress_token_ids: tuple[NonNegativeInt, ...] = ()
    begin_suppress_token_ids: tuple[NonNegativeInt, ...] = ()


class WhisperSpec(AttentionSpec):
    prompt_tokens = 4
    traits = Traits(
        is_frame_synchronous=False,
        edge_scorers="attention",
        finds_language=True,
        is_sure_without_speech=True,
        pads_to_window=True,
        worker_bytes=600e6,
    )

    arch: WhisperArch
    audio: WhisperAudio
    decode: WhisperDecode

    @property
    def subsampling(self) -> int:
        return SUBSAMPLING

    @property
    def translates(self) -> bool:
        return self.decode.translate_token_id is not None

    @property
    def effort(self) -> float:
        return max(2 * self.arch.enc_layers * self.arch.enc_hidden**2 / SMALL_SIZE, 1)

    @property
    def lookahead_nats(self) -> float:
        return LOOKAHEAD_NATS.get(self.arch.enc_layers, 0.0)

    def prompt_language(self, requested: str | None) -> str | None:
        return requested or (self.languages[0] if len(self.languages) == 1 else None)

    @model_validator(mode="after")
    def _can_prompt(self) -> Self:
        decode, arch = self.decode, self.arch
        require(len(self.audio.buckets) == 1, "audio.buckets", "must be one length")
        needed = len(self.languages) if decode.transcribe_token_id is not None else 0
        is_paired = len(decode.language_token_ids) == needed
        require(is_paired, "decode.language_token_ids", f"must have {needed} ids")
        for key, ids in decode:
            highest = max(ids, default=0) if isinstance(ids, tuple) else ids
            is_inside = "_token_id" not in key or (highest or 0) < decode.vocab
            require(is_inside, f"decode.{key}", "is past the vocab")
        layers, heads = map(max, zip(*arch.alignment_heads, strict=True))
        has_heads = layers < arch.decoder_layers and heads < arch.decoder_heads
        require(has_heads, "arch.alignment_heads", "names one that the decoder lacks")
        return self


def describe(configs: Configs) -> dict[str, Any]:
    model, frontend = configs.model, configs.frontend
    require(
        model.get("activation_function", "gelu") == "gelu", "activation_function", "must be gelu"
    )
    require(not model.get("scale_embedding"), "scale_embedding", "must be false")
    ids = _special_ids(configs)
    is_english = model["vocab_size"] == ENGLISH_VOCAB
    tags = {} if is_english else _language_ids(ids)
    return {
        "languages": list(tags) or ["en"],
        "arch": _arch(model, configs.generation),
        "audio": {
            "kind": "log_mel",
            "sample_rate": frontend["sampling_rate"],
            "buckets": [SUBSAMPLING * model["max_source_positions"]],
            "flavor": "whisper",
            "n_mels": model["num_mel_bins"],
            "normalize": False,
            "n_fft": frontend["n_fft"],
            "win_length": frontend["n_fft"],
            "hop_length": frontend["hop_length"],
        },
        "decode": _decode(configs, ids) | ({} if is_english else _tasks(model, ids, tags)),
    }


def _special_ids(configs: Configs) -> dict[str, int]:
    """Older fine-tunes have them only in the tokenizer, and others only beside it."""
    generation = configs.generation
    ids = {piece: i for i, piece in enumerate(configs.vocabulary) if piece.startswith("<|")}
    ids |= generation.get("lang_to_id") or {}
    ids |= {f"<|{task}|>": i for task, i in (generation.get("task_to_id") or {}).items()}
    if no_timestamps := generation.get("no_timestamps_token_id"):
        ids["<|notimestamps|>"] = no_timestamps
    return ids


def _language_ids(ids: Mapping[str, int]) -> dict[str, int]:
    tags = (
        (LANGUAGE_TAG.fullmatch(piece), ids[piece]) for piece in sorted(ids, key=ids.__getitem__)
    )
    return {str(language_code(tag[1])): token_id for tag, token_id in tags if tag}


def _arch(model: Mapping[str, Any], generation: Mapping[str, Any]) -> dict[str, Any]:
    layers, heads = model["decoder_layers"], model["decoder_attention_heads"]
    # A distilled model may still name the heads of its teacher.
    named = generation.get("alignment_heads") or []
    are_own = named and all(layer < layers and head < heads for layer, head in named)
    later_half = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    return {
        "model_type": model["model_type"],
        "enc_hidden": model["d_model"],
        "enc_layers": model["encoder_layers"],
        "enc_heads": model["encoder_attention_heads"],
        "vocab": model["vocab_size"],
        "decoder_layers": layers,
        "decoder_hidden": model["d_model"],
        "decoder_heads": heads,
        "decoder_positions": model["max_target_positions"],
        "alignment_heads": named if are_own else later_half,
    }


def _decode(configs: Configs, ids: Mapping[str, int]) -> dict[str, Any]:
    settings = {**configs.model, **configs.generation}
    return {
        "pipeline": "attention",
        "driver": "ragged_batch_greedy",
        "vocab": configs.model["vocab_size"],
        "eos_token_id": configs.model["eos_token_id"],
        "pad_token_id": configs.model["eos_token_id"],
        "start_token_id": configs.model["decoder_start_token_id"],
        "no_timestamps_token_id": ids["<|notimestamps|>"],
        "suppress_token_ids": settings.get("suppress_tokens") or [],
        "begin_suppress_token_ids": settings.get("begin_suppress_tokens") or [],
    }


def _tasks(
    model: Mapping[str, Any], ids: Mapping[str, int], languages: Mapping[str, int]
) -> dict[str, Any]:
    """Turbo and the distilled models, whose decoders were cut down, don't translate."""
    translates = model["decoder_layers"] >= model["encoder_layers"]
    return {
        "language_token_ids": list(languages.values()),
        "transcribe_token_id": ids["<|transcribe|>"],
    } | ({"translate_token_id": ids["<|translate|>"]} if translates else {})
