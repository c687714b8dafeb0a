"""A tokenizer's file, as a list of pieces in SentencePiece's spelling."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

from wordspan.errors import ModelError

TokenizerKind = Literal["sentencepiece", "byte_level"]
TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json")
ADDED_TOKENS_FILE = "added_tokens.json"  # Beside the last of those.


def read_vocabulary(path: Path, kind: TokenizerKind = "sentencepiece") -> list[str]:
    """The pieces by id. An id that names none has an empty one."""
    try:
        pieces = _from_json(path, kind) if path.suffix == ".json" else _from_sentencepiece(path)
    except (OSError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a tokenizer: {error!r}.") from error
    if not any(piece.startswith("▁") for piece in pieces):
        raise ModelError(f"{path} marks no word's start with ▁, as SentencePiece tokenizers do.")
    return pieces


def _from_json(path: Path, kind: TokenizerKind) -> list[str]:
    tokenizer = json.loads(path.read_bytes())
    is_whole = path.name != "vocab.json"
    vocab = tokenizer["model"]["vocab"] if is_whole else tokenizer
    if isinstance(vocab, dict):  # BPE maps pieces to ids.
        pieces = {index: piece for piece, index in vocab.items()}
    else:  # Unigram lists them with their scores.
        pieces = {index: entry[0] for index, entry in enumerate(vocab)}
    if kind == "byte_level":
        pieces = {index: _from_byte_level(piece) for index, piece in pieces.items()}
    if is_whole:
        pieces |= {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    elif (added := path.with_name(ADDED_TOKENS_FILE)).exists():
        pieces |= {index: piece for piece, index in json.loads(added.read_bytes()).items()}
    return [pieces.get(index, "") for index in range(max(pieces, default=0) + 1)]


def _from_byte_level(piece: str) -> str:
    """One that holds a part of a character is spelled in bytes."""
    data = bytes(map(_byte_of().__getitem__, piece))
    try:
        return data.decode().replace(" ", "▁")
    except UnicodeDecodeError:
        return "".join(f"<0x{byte:02X}>" for byte in data)


@cache
def _byte_of() -> dict[str, int]:
    """A byte is written as its character in Latin-1. Those that show nothing follow on from 256."""
    shown = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    others = [byte for byte in range(256) if byte not in shown]
    return {chr(byte): byte for byte in shown} | {chr(256 + i): b for i, b in enumerate(others)}


def _from_sentencepiece(path: Path) -> list[str]:
    from sentencepiece import SentencePieceProcessor  # Few checkpoints need it.

    processor = SentencePieceProcessor(model_file=str(path))
    return [processor.id_to_piece(index) for index in range(processor.get_piece_size())]
