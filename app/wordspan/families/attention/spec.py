"""The keys of a manifest that every attention decoder has."""

from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from wordspan.errors import OptionError
from wordspan.families.spec import Arch, Decode, ModelSpec, require

MAX_LANES = 16


class AttentionArch(Arch):
    decoder_layers: PositiveInt
    decoder_hidden: PositiveInt
    decoder_heads: PositiveInt
    decoder_positions: PositiveInt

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


class AttentionSpec(ModelSpec):
    prompt_tokens: ClassVar[int]
    """The length of the family's prompt."""

    arch: AttentionArch
    decode: AttentionDecode

    @property
    def batch_size(self) -> int:
        return self.decode.lanes

    @property
    def lookahead_nats(self) -> float:
        """How much to discount the part of a token's attention that is already on the next."""
        return 0.0

    def prompt_language(self, requested: str | None) -> str | None:
        if requested:
            return requested
        if len(self.languages) == 1:
            return self.languages[0]
        # Told the wrong one, it would write that language, and be sure of it.
        message = f"This model must be told the language: one of {', '.join(self.languages)}."
        raise OptionError(message, "language")

    def token_limit(self, frames: int) -> int:
        """A token for each encoder frame, and a few more. Speech takes far fewer."""
        if not frames:
            return 0
        room = self.arch.decoder_positions - self.prompt_tokens
        return min(frames + self.decode.max_generation_delta, room)

    @model_validator(mode="after")
    def _can_decode(self) -> Self:
        require(self.languages, "languages", "is empty, and the prompt must name one")
        has_room = self.arch.decoder_positions > self.prompt_tokens
        require(has_room, "arch.decoder_positions", "leaves no room after the prompt")
        divides = self.arch.decoder_hidden % self.arch.decoder_heads == 0
        require(divides, "arch.decoder_heads", "must divide decoder_hidden")
        for key in ("eos_token_id", "pad_token_id"):
            self.require_token(key)
        return self
