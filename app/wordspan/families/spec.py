"""The part of a manifest that says what a model is, whichever runtime it is built for."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

MIN_WINDOW_S, MAX_WINDOW_S = 2, 120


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
    blank_token_id: NonNegativeInt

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


class Decode(Section):
    pipeline: Literal["ctc", "transducer"]
    driver: str
    vocab: PositiveInt
    blank_token_id: NonNegativeInt
    n_durations: NonNegativeInt = 0
    durations: tuple[NonNegativeInt, ...] = ()
    max_symbols_per_step: NonNegativeInt = 0
    pred_state: tuple[str, ...] = ()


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
        return 1

    @property
    def windows_overlap(self) -> bool:
        """Whether a cut that is in no pause is heard from both sides."""
        return True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        decode, audio = self.decode, self.audio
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
