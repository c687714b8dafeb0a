"""The part of a manifest that says what a model is, whichever runtime it is built for."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)


class Arch(Section):
    """The sizes that the shapes of the weights don't tell."""

    model_type: str
    enc_hidden: PositiveInt
    enc_layers: PositiveInt
    enc_heads: PositiveInt
    vocab: PositiveInt
    blank_token_id: NonNegativeInt
    attention_block: NonNegativeInt = 0
    frame_stacking: PositiveInt = 1
    subsample_layers: tuple[NonNegativeInt, ...] = ()


class Audio(Section):
    """The frontend. Lengths are in samples, except `buckets`, which counts mel frames."""

    kind: Literal["log_mel"] = "log_mel"
    sample_rate: PositiveInt
    buckets: tuple[PositiveInt, ...] = Field(min_length=1)
    flavor: str
    n_mels: PositiveInt
    normalize: bool
    n_fft: PositiveInt = 512
    win_length: PositiveInt = 400
    hop_length: PositiveInt = 160


class Decode(Section):
    pipeline: Literal["ctc"]
    driver: str
    vocab: PositiveInt
    blank_token_id: NonNegativeInt


class ModelSpec(Section):
    languages: tuple[str, ...]
    arch: Arch
    audio: Audio
    decode: Decode

    @property
    def subsampling(self) -> int:
        """Mel frames in one encoder frame."""
        return self.arch.frame_stacking << len(self.arch.subsample_layers)

    @property
    def frame_samples(self) -> int:
        return self.audio.hop_length * self.subsampling

    @property
    def window_samples(self) -> int:
        """The longest window: what the largest bucket holds."""
        return self.audio.hop_length * max(self.audio.buckets)
