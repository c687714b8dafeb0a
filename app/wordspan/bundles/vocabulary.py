"""Reading a tokenizer's pieces. Decoding needs nothing else of it."""

from pathlib import Path

from wordspan.bundles.manifest import read_json
from wordspan.errors import ModelError

TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model")


def read_vocabulary(path: Path) -> list[str]:
    """The pieces by id. An id that names none has an empty one."""
    try:
        pieces = _from_json(path) if path.suffix == ".json" else _from_sentencepiece(path)
    except (OSError, RuntimeError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is not a tokenizer: {error!r}.") from error
    if not any(piece.startswith("▁") for piece in pieces):
        raise ModelError(f"{path} marks no word's start with ▁, as SentencePiece tokenizers do.")
    return pieces


def _from_json(path: Path) -> list[str]:
    tokenizer = read_json(path)
    vocab = tokenizer["model"]["vocab"]  # BPE maps pieces to ids; Unigram lists them with scores.
    listed = vocab.items() if isinstance(vocab, dict) else ((p[0], i) for i, p in enumerate(vocab))
    pieces = {index: piece for piece, index in listed}
    pieces |= {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    return [pieces.get(index, "") for index in range(max(pieces, default=0) + 1)]


def _from_sentencepiece(path: Path) -> list[str]:
    from sentencepiece import SentencePieceProcessor  # Few checkpoints need it.

    processor = SentencePieceProcessor(model_file=str(path))
    return [processor.id_to_piece(index) for index in range(processor.get_piece_size())]
