"""The tokens that tell the decoder what to write."""

from collections.abc import Sequence

DEFAULT_LANGUAGE = "en"


def language_tag(language: str) -> str:
    return f"<|{language}|>"


def prompt_pieces(language: str, *, punctuation: bool) -> list[str]:
    return [
        "▁",  # It looks idle, but the model was trained with every position after it.
        "<|startofcontext|>",
        "<|startoftranscript|>",
        "<|emo:undefined|>",
        language_tag(language),  # Spoken,
        language_tag(language),  # and written.
        "<|pnc|>" if punctuation else "<|nopnc|>",
        "<|noitn|>",
        "<|notimestamp|>",
        "<|nodiarize|>",
    ]


PROMPT_LENGTH = len(prompt_pieces(DEFAULT_LANGUAGE, punctuation=True))


def prompt_ids(vocabulary: Sequence[str], language: str, *, punctuation: bool) -> list[int]:
    pieces = prompt_pieces(language, punctuation=punctuation)
    return [piece_id(piece, vocabulary) for piece in pieces]


def piece_id(piece: str, vocabulary: Sequence[str]) -> int:
    if piece not in vocabulary:
        raise ValueError(f"the tokenizer has no {piece}")
    return vocabulary.index(piece)
