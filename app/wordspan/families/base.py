"""What a model family provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, Literal, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.backends.base import Session
from wordspan.errors import WordspanError
from wordspan.families.spec import ModelSpec
from wordspan.graph import Graph, Weights
from wordspan.options import Options
from wordspan.speakers.phrases import Phrase
from wordspan.warnings import TranscriptWarning
from wordspan.words.binding import Binding
from wordspan.words.clock import Span
from wordspan.words.pieces import Piece, piece_table
from wordspan.words.tokens import Token, piece_text, variants

Spec = TypeVar("Spec", bound=ModelSpec)
Spec_co = TypeVar("Spec_co", bound=ModelSpec, covariant=True)

# In mel frames: 5, 15 and 31 s. A backend with fixed shapes compiles each, so they are few.
BUCKETS = (512, 1536, 3072)


@dataclass(frozen=True)
class Configs:
    """What a checkpoint says about itself."""

    model: Mapping[str, Any]
    frontend: Mapping[str, Any]
    vocabulary: Sequence[str]
    generation: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stft(self) -> dict[str, Any]:
        """The keys of `audio` that every frontend has."""
        sizes = {key: self.frontend[key] for key in ("n_fft", "win_length", "hop_length")}
        rate = self.frontend["sampling_rate"]
        return {"kind": "log_mel", "sample_rate": rate, "buckets": list(BUCKETS)} | sizes

    @property
    def encoder_sizes(self) -> dict[str, Any]:
        """The keys of `arch` that every family has."""
        encoder = self.model["encoder_config"]
        return {
            "model_type": self.model["model_type"],
            "enc_hidden": encoder["hidden_size"],
            "enc_layers": encoder["num_hidden_layers"],
            "enc_heads": encoder["num_attention_heads"],
        }


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """What a model made of one window. Its tokens count samples from the window's start."""

    tokens: Sequence[Token]
    language: str | None = None
    """What the model was told, or tagged the window as."""
    log_probs: Floats | None = None
    """`[frames, classes]`, for the classes that were asked for."""
    warnings: tuple[TranscriptWarning, ...] = ()
    """What may be missing from this window. The runner gives each its place."""
    missed: tuple[Span, ...] = ()
    """The speech that gave no words, however it was tried."""
    next_word: str | None = None
    """The first word of the window's lookahead, as it is written when it follows these."""
    is_cased: bool = False
    """Whether the model writes capitals at all."""
    phrases: Sequence[Phrase] = ()
    """Its voices, if speakers were asked for."""

    def missed_from(self, start: int) -> list[Span]:
        """On the clock of a recording in which the window begins at `start`."""
        return [(start + first, start + last) for first, last in self.missed]


@dataclass(frozen=True)
class Resources(Generic[Spec_co]):
    """A loaded bundle, as a driver sees it."""

    spec: Spec_co
    sessions: Mapping[str, Session]
    """By role."""
    vocabulary: Sequence[str] = ()
    embedding: NDArray[np.floating[Any]] | None = None
    """It may be in float16."""

    @cached_property
    def pieces(self) -> Sequence[Piece]:
        return piece_table(self.vocabulary, self.spec.decode.vocab)

    def style_nats(self, logits: Floats, token: int) -> float:
        """How much likelier the token would be if all its variants counted for it."""
        alike = logits[self._variants.get(token, [token])]
        return float(np.logaddexp.reduce(alike) - logits[token])

    @cached_property
    def _variants(self) -> Mapping[int, list[int]]:
        return variants(self.vocabulary[: self.spec.decode.vocab])

    @cached_property
    def is_cased(self) -> bool:
        return any(text != text.lower() for text in map(piece_text, self.vocabulary))

    def costs(self, options: Options) -> Floats | None:
        """For each class, what it loses for not being spelled as the request's language is."""
        return self._binding.costs(options.possible_languages)

    @cached_property
    def _binding(self) -> Binding:
        return Binding(self.vocabulary, self.spec.decode.vocab)


class Driver(Protocol):
    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        """Only a CTC model is asked for the log probabilities of `classes`."""


@runtime_checkable
class Identifier(Protocol):
    """The driver of a model that finds a language."""

    def identify(self, samples: Floats) -> dict[str, float]:
        """Each language's log probability. Empty where nobody speaks."""


@dataclass(frozen=True)
class Family(Generic[Spec]):
    spec: type[Spec]
    """Its part of a manifest."""
    describe: Callable[[Configs], dict[str, Any]]
    """The keys of that part, for a checkpoint that has no manifest."""
    networks: Mapping[str, Callable[[Graph, Spec, Weights, int | None], None]]
    """By role. Each writes one graph, for a fixed count of mel frames or, given `None`, for any."""
    driver: Callable[[Resources[Spec]], Driver]
    embedding: str | None = None
    """The tensor in which the driver looks tokens up, if there is one."""
    embedding_width: Callable[[Spec], int] = attrgetter("arch.decoder_hidden")
    portable: tuple[str, ...] = ()
    """The roles that are built for the portable backend, whatever the target."""
    takes_int8_weights: bool = True
    """Whether it keeps its speed where only the weights are int8."""
    frontend_file: str = "processor_config.json"
    generation_file: str | None = None
    """A checkpoint may lack it."""
    tokenizer_kind: Literal["sentencepiece", "byte_level"] = "sentencepiece"


def bucket_for(session: Session, mel_frames: int) -> int | None:
    """The smallest that holds them. `None` where the graph takes any length."""
    return next((bucket for bucket in session.buckets if bucket >= mel_frames), None)


def encode(session: Session, features: Floats, frames: int, multiple: int = 1) -> Floats:
    """An encoder's first `frames`, from features padded to a bucket or else to a `multiple`."""
    real = len(features)
    length = bucket_for(session, real) or real + -real % multiple
    padded = np.pad(features, ((0, length - real), (0, 0)))
    mask = (np.arange(length) < real).astype(np.float32)[:, None]
    (output,) = session.run({"features": padded, "mask": mask}).values()
    return finite(output[:frames])


def finite(output: Floats) -> Floats:
    """An overflow would otherwise pass for silence."""
    if not np.isfinite(output).all():
        raise WordspanError("The model's output is not finite. Try another runtime or precision.")
    return output
