"""The part of a manifest that says what a model is, whichever runtime it is built for.

These are the keys that every family has. A family subclasses the sections to add its own.
"""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from wordspan.families.traits import Traits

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
    """The network's sizes."""

    model_type: str
    enc_hidden: PositiveInt
    enc_layers: PositiveInt
    enc_heads: PositiveInt
    vocab: PositiveInt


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


class Decode(Section):
    pipeline: Literal["ctc", "transducer", "attention"]
    driver: str
    vocab: PositiveInt


class ModelSpec(Section):
    traits: ClassVar[Traits]

    languages: tuple[str, ...] = ()
    """Empty when they are not known."""
    arch: Arch
    audio: Audio
    decode: Decode

    @property
    @abstractmethod
    def subsampling(self) -> int:
        """Mel frames in one encoder frame."""

    @property
    def feature_width(self) -> int:
        return self.audio.n_mels

    @property
    def frame_samples(self) -> int:
        return self.audio.hop_length * self.subsampling

    @property
    def window_samples(self) -> int:
        """The longest window: what the largest bucket holds."""
        return self.audio.hop_length * max(self.audio.buckets)

    @property
    def batch_size(self) -> int:
        """The most windows that one batch holds."""
        return 1

    @property
    def state_names(self) -> tuple[str, ...]:
        """Of the tensors that a step graph takes and gives back."""
        return ()

    @property
    def translates(self) -> bool:
        """Into English."""
        return False

    @property
    def effort(self) -> float:
        """About how many times as long as the default model it takes over a window, if longer."""
        return 1

    def prompt_language(self, requested: str | None) -> str | None:
        """The language that the model is told. `None` for one that takes no prompt, or finds it."""
        return None

    def require_token(self, key: str) -> None:
        require(getattr(self.decode, key) < self.decode.vocab, f"decode.{key}", "is past the vocab")

    def require_agreement(self, *keys: str) -> None:
        """`decode` repeats these keys of `arch`."""
        for key in keys:
            ours, theirs = getattr(self.decode, key), getattr(self.arch, key)
            require_equal(f"decode.{key}", ours, f"arch.{key}", theirs)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        audio = self.audio
        self.require_agreement("vocab")
        require(audio.win_length <= audio.n_fft, "audio.win_length", "is longer than n_fft")
        whole = sorted({bucket for bucket in audio.buckets if bucket % self.subsampling == 0})
        complaint = f"must be ascending multiples of {self.subsampling}"
        require(list(audio.buckets) == whole, "audio.buckets", complaint)
        complaint = f"the largest must hold from {MIN_WINDOW_S} to {MAX_WINDOW_S} s"
        window_s = self.window_samples / audio.sample_rate
        require(MIN_WINDOW_S <= window_s <= MAX_WINDOW_S, "audio.buckets", complaint)
        return self
