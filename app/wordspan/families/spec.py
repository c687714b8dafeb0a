"""The part of a manifest that says what a model is, whichever runtime it is built for."""

from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

MIN_WINDOW_S, MAX_WINDOW_S = 2, 120
MAX_LANES = 16


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)


def require(holds: object, key: str, complaint: str) -> None:
    """Refuse a manifest, naming the key."""
    if not holds:
        raise ValueError(f"{key}: {complaint}")


def require_equal(key: str, value: object, other_key: str, other: object) -> None:
    require(value == other, key, f"is {value!r}, but {other_key} is {other!r}")


class Arch(Section):
    """The network's sizes. A family leaves out those that it has no use for."""

    model_type: str
    enc_hidden: PositiveInt
    enc_layers: PositiveInt
    enc_heads: PositiveInt
    vocab: PositiveInt
    blank_token_id: NonNegativeInt = 0

    frame_stacking: PositiveInt = 1
    subsample_layers: tuple[NonNegativeInt, ...] = ()
    attention_block: NonNegativeInt = 0

    subsampling_factor: PositiveInt = 1
    scale_input: bool = False
    decoder_layers: NonNegativeInt = 0
    decoder_hidden: NonNegativeInt = 0
    durations: tuple[NonNegativeInt, ...] = ()
    max_symbols_per_step: NonNegativeInt = 0
    hidden_act: Literal["relu"] = "relu"
    joint_vocab_out: NonNegativeInt = 0

    decoder_heads: NonNegativeInt = 0
    decoder_positions: NonNegativeInt = 0

    @property
    def decoder_head_size(self) -> int:
        return self.decoder_hidden // self.decoder_heads


class Audio(Section):
    """The frontend. Lengths are in samples, except `buckets`, which counts mel frames."""

    kind: Literal["log_mel"]
    sample_rate: Literal[16000]
    buckets: tuple[PositiveInt, ...] = Field(min_length=1)
    flavor: str
    n_mels: PositiveInt
    normalize: bool
    n_fft: PositiveInt = 512
    win_length: PositiveInt = 400
    hop_length: PositiveInt = 160
    preemphasis: float = 0.97
    dither: NonNegativeFloat = 0.0


class Decode(Section):
    pipeline: Literal["ctc", "transducer", "attention"]
    driver: str
    vocab: PositiveInt
    blank_token_id: NonNegativeInt = 0
    n_durations: NonNegativeInt = 0
    durations: tuple[NonNegativeInt, ...] = ()
    max_symbols_per_step: NonNegativeInt = 0
    pred_state: tuple[str, ...] = ()

    eos_token_id: NonNegativeInt = 0
    pad_token_id: NonNegativeInt = 0
    max_generation_delta: NonNegativeInt = 0
    """How many more tokens a window may have than it has encoder frames."""
    lanes: int = Field(1, ge=1, le=MAX_LANES)


class ModelSpec(Section):
    languages: tuple[str, ...] = ()
    """Empty when they are not known."""
    arch: Arch
    audio: Audio
    decode: Decode

    @property
    def subsampling(self) -> int:
        """Mel frames in one encoder frame."""
        arch = self.arch
        return arch.frame_stacking * arch.subsampling_factor * (1 << len(arch.subsample_layers))

    @property
    def frame_samples(self) -> int:
        return self.audio.hop_length * self.subsampling

    @property
    def window_samples(self) -> int:
        """The longest window: what the largest bucket holds."""
        return self.audio.hop_length * max(self.audio.buckets)

    @property
    def lanes(self) -> int:
        """The most windows that one job holds."""
        return self.decode.lanes

    @property
    def is_frame_synchronous(self) -> bool:
        """Whether decoding walks through the frames, and so knows where it is in the audio."""
        return self.decode.pipeline != "attention"

    @property
    def is_prompted(self) -> bool:
        """Whether the model is told the language, and whether to punctuate."""
        return self.decode.pipeline == "attention"

    @property
    def windows_overlap(self) -> bool:
        """Whether a cut that is in no pause is heard from both sides. Joining takes exact times."""
        return self.is_frame_synchronous

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        decode, audio = self.decode, self.audio
        if self.is_frame_synchronous:
            for name, section in (("arch", self.arch), ("decode", decode)):
                has_blank = "blank_token_id" in section.model_fields_set
                require(has_blank, f"{name}.blank_token_id", "is missing")
            require(decode.lanes == 1, "decode.lanes", "is of no use to this model")
        for key in ("vocab", "blank_token_id", "durations", "max_symbols_per_step"):
            ours, theirs = getattr(decode, key), getattr(self.arch, key)
            require_equal(f"decode.{key}", ours, f"arch.{key}", theirs)
        count = len(decode.durations)
        require_equal("decode.n_durations", decode.n_durations, "the count of durations", count)
        require(decode.blank_token_id < decode.vocab, "decode.blank_token_id", "is past the vocab")
        require(audio.win_length <= audio.n_fft, "audio.win_length", "is longer than n_fft")
        whole = sorted({bucket for bucket in audio.buckets if bucket % self.subsampling == 0})
        complaint = f"must be ascending multiples of {self.subsampling}"
        require(list(audio.buckets) == whole, "audio.buckets", complaint)
        complaint = f"the largest must hold from {MIN_WINDOW_S} to {MAX_WINDOW_S} s"
        window_s = self.window_samples / audio.sample_rate
        require(MIN_WINDOW_S <= window_s <= MAX_WINDOW_S, "audio.buckets", complaint)
        return self
