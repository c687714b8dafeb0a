"""Tokens as a driver emits them, and how their pieces become text."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

BYTE_PIECE = re.compile(r"<0x([0-9a-fA-F]{2})>")
CONTROL_PIECE = re.compile(r"<.+>")
SPEAKER_MARKS = {"<|spkchange|>": "[SPEAKER_TURN]"} | {
    f"<|spk{speaker}|>": f"[Speaker {speaker}]" for speaker in range(16)
}


@dataclass(frozen=True)
class Token:
    id: int
    start: int
    end: int
    """Exclusive. Both count samples at the model's rate, from the start of the window."""
    log_prob: float
    """The sum of `count` log probabilities: one for each frame in CTC, else just one."""
    count: int = 1
    text: str = ""
    """Filled in by `render`. Empty for a control token."""

    def within(self, shift: int, end: int, start: int = 0) -> "Token":
        """Shifted by the padding that a model heard, and kept inside the audio that is real."""
        first = min(max(self.start + shift, start), end - 1)
        return replace(self, start=first, end=min(max(self.end + shift, first + 1), end))


def log_probability(probability: float) -> float:
    """Above 1 counts as 1. Zero, a negative value and NaN all count as impossible."""
    return math.log(min(probability, 1.0)) if probability > 0 else -math.inf


def render(tokens: Iterable[Token], vocabulary: Sequence[str]) -> Iterator[Token]:
    """Give each token its text, and join byte tokens into one for each whole character."""
    pending: list[tuple[Token, int]] = []
    for token in tokens:
        piece = vocabulary[token.id] if 0 <= token.id < len(vocabulary) else ""
        if byte := BYTE_PIECE.fullmatch(piece):
            pending.append((token, int(byte[1], 16)))
        elif piece:
            yield from _characters(pending)
            pending = []
            yield replace(token, text=_text(piece))
    yield from _characters(pending)


def is_speaker_mark(word: str) -> bool:
    """Whether a word, with any punctuation after it, says who speaks and was not itself said."""
    return word.startswith(tuple(SPEAKER_MARKS.values()))


def _text(piece: str) -> str:
    if piece in SPEAKER_MARKS:
        return f" {SPEAKER_MARKS[piece]}"
    return "" if CONTROL_PIECE.fullmatch(piece) else piece.replace("▁", " ")


def _characters(run: Sequence[tuple[Token, int]]) -> Iterator[Token]:
    """A character starts with its first byte, ends with its last, and is as sure as its weakest."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    for index, (last, byte) in enumerate(run):
        if text := decoder.decode(bytes([byte])):
            parts = [token for token, _ in run[index + 1 - len(text.encode()) : index + 1]]
            weakest = min(parts, key=lambda token: token.log_prob / token.count)
            yield replace(weakest, id=parts[0].id, start=parts[0].start, end=last.end, text=text)
