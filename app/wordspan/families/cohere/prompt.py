"""What Cohere's decoder is told before it writes."""

from collections.abc import Sequence

PROMPT = (
    "▁",  # It seems idle, but the model was trained with every position after it.
    "<|startofcontext|>",
    "<|startoftranscript|>",
    "<|emo:undefined|>",
    "<|{language}|>",  # Spoken,
    "<|{language}|>",  # and written.
    "<|pnc|>",  # Segments end at marks, so they are written even if they will be taken off.
    "<|noitn|>",
    "<|notimestamp|>",
    "<|nodiarize|>",
)


def prompt_ids(vocabulary: Sequence[str], language: str) -> list[int]:
    return [piece_id(piece.format(language=language), vocabulary) for piece in PROMPT]


def piece_id(piece: str, vocabulary: Sequence[str]) -> int:
    if piece not in vocabulary:
        raise ValueError(f"the tokenizer has no {piece}")
    return vocabulary.index(piece)
