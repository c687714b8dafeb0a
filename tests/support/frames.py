"""A made-up CTC model, whose frames say what a test wants them to."""

import math
import string

import numpy as np

from support.tokens import FRAME
from wordspan.families.granite.driver import collapse
from wordspan.words.pieces import piece_table
from wordspan.words.tokens import render

LETTERS = [*string.ascii_lowercase, *string.digits, *"AK.,'-é東京都"]
WORDS = "a very the cat sat on mat to day today word span new York Kath ryn rin Ann don twenty"
BYTES = [f"<0x{byte:02X}>" for byte in range(128, 256)]
VOCABULARY = list(
    dict.fromkeys(
        ["<unk>", "▁", *(s + p for p in LETTERS + WORDS.split() for s in ("", "▁")), *BYTES]
    )
)
PIECES = piece_table(VOCABULARY, len(VOCABULARY))
IDS = {"_": 0} | {piece: index for index, piece in enumerate(VOCABULARY)}


def frames(script):
    """Log probabilities. `_` is a blank, and in `a|b:3` the runner-up `b` is 3 nats behind `a`."""
    log_probs = np.full((len(script.split()), len(VOCABULARY)), -40, np.float32)
    for row, frame in zip(log_probs, script.split(), strict=True):
        for choice in frame.split("|"):
            piece, _, penalty = choice.partition(":")
            row[IDS[piece]] = -float(penalty or 0)
        row -= math.log(np.exp(row).sum())
    return log_probs


def rendered(log_probs, classes=None):
    classes = log_probs.argmax(axis=1) if classes is None else classes
    probabilities = np.exp(log_probs[np.arange(len(classes)), classes])
    return list(render(collapse(classes.tolist(), probabilities.tolist(), 0, FRAME), VOCABULARY))
