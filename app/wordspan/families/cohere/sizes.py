"""How long a transcript may grow, and how large that makes the step graph's caches."""

from wordspan.families.cohere.prompt import PROMPT_LENGTH
from wordspan.families.spec import ModelSpec

# Caches come in whole blocks. A longer neighbour then adds only whole vectors of zeros to a lane's
# sums, which leaves even their rounding as it was.
BLOCK = 64


def in_blocks(length: int) -> int:
    return length + -length % BLOCK


def token_limit(spec: ModelSpec, frames: int) -> int:
    """NeMo's rule: a token for each encoder frame, and a few more. Speech takes about a third."""
    room = spec.arch.decoder_positions - PROMPT_LENGTH
    return min(frames + spec.decode.max_generation_delta, room) if frames else 0


def cache_lengths(spec: ModelSpec, bucket: int) -> tuple[int, int]:
    """The encoder frames and the decoder positions that a bucket's step graph holds."""
    frames = bucket // spec.subsampling
    return in_blocks(frames), in_blocks(PROMPT_LENGTH + token_limit(spec, frames))
