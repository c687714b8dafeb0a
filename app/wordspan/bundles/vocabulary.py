"""Reading a tokenizer's pieces. Decoding needs nothing else of it."""

import json
from pathlib import Path


def read_vocabulary(path: Path) -> list[str]:
    """The pieces by id. An id that names none has an empty one."""
    tokenizer = json.loads(path.read_bytes())
    pieces = {index: piece for piece, index in tokenizer["model"]["vocab"].items()}
    pieces |= {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    return [pieces.get(index, "") for index in range(max(pieces) + 1)]
