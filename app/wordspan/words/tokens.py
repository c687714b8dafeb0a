"""Tokens as a driver emits them, and how their pieces become text."""

import codecs
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

TAG = re.compile(r"<\|(\w\w)\|>")

BYTE_PIECES = re.compile(r"(<0x[0-9a-fA-F]{2}>)+")
CONTROL_PIECE = re.compile(r"<.+>")
SPEAKER_LABELS = {"<|spkchange|>": "[SPEAKER_TURN]"} | {
    f"<|spk{speaker}|>": f"[Speaker {speaker}]" for speaker in range(16)
}


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    start: int
    end: int
    """Exclusive. Both count samples at the model's rate."""
    log_prob: float
    """The sum of `count` log probabilities: one for each frame in CTC, else just one."""
    count: int = 1
    text: str = ""
    """Filled in by `render`. Empty for a control token."""
    kind: Literal["text", "punctuation", "speaker"] = "text"
    """Only text was spoken. `render` finds the speakers, and grouping the trailing punctuation."""
    style_nats: float = 0.0
    """What `log_prob` lost to other ways of writing the same sound: another case, or a mark."""
    omission_nats: float = 0.0
    """Minus the log probability that no piece was left out right beside it."""
    opens_segment: bool = False
    """The model says so: by a timestamp, or by a space in Thai."""

    def shifted(self, samples: int) -> "Token":
        return replace(self, start=self.start + samples, end=self.end + samples)

    def within(self, shift: int, end: int, start: int = 0) -> "Token":
        """Shifted by the padding of a model's input, and kept inside the audio that is real."""
        first = min(max(self.start + shift, start), end - 1)
        return replace(self, start=first, end=min(max(self.end + shift, first + 1), end))


def merged(tokens: Sequence[Token]) -> Token:
    """One that spans them all, and is as sure as they are together. It has the first's text."""
    return replace(
        tokens[0],
        end=tokens[-1].end,
        log_prob=sum(token.log_prob for token in tokens),
        count=sum(token.count for token in tokens),
        style_nats=sum(token.style_nats for token in tokens),
        omission_nats=max(token.omission_nats for token in tokens),
    )


def log_probability(probability: float) -> float:
    """Above 1 counts as 1. Zero, a negative value and NaN all count as impossible."""
    return math.log(min(probability, 1.0)) if probability > 0 else -math.inf


def render(tokens: Iterable[Token], vocabulary: Sequence[str]) -> Iterator[Token]:
    """Give each token its text, and join byte tokens into one for each whole character."""
    pending: list[tuple[Token, int]] = []
    for token in tokens:
        piece = vocabulary[token.id] if 0 <= token.id < len(vocabulary) else ""
        if data := piece_bytes(piece):
            pending += [(token, byte) for byte in data]
        elif piece:
            yield from _characters(pending)
            pending = []
            yield _rendered(token, piece)
    yield from _characters(pending)


def _rendered(token: Token, piece: str) -> Token:
    if piece in SPEAKER_LABELS:
        return replace(token, text=f" {SPEAKER_LABELS[piece]}", kind="speaker")
    return replace(token, text=piece_text(piece))


def variants(vocabulary: Sequence[str]) -> dict[int, list[int]]:
    """For each piece with letters, all that differ from it only in case or in a closing mark."""
    alike = defaultdict[str, list[int]](list)
    for index, text in enumerate(map(piece_text, vocabulary)):
        if any(map(str.isalpha, text)):
            alike[text.lower().rstrip(".,;:?!")].append(index)
    return {index: indices for indices in alike.values() for index in indices}


def piece_bytes(piece: str) -> bytes:
    """Of a piece that is spelled in bytes. Any other has none."""
    return bytes.fromhex(re.sub("<0x|>", "", piece)) if BYTE_PIECES.fullmatch(piece) else b""


def piece_text(piece: str) -> str:
    return "" if CONTROL_PIECE.fullmatch(piece) else piece.replace("▁", " ")


def _characters(run: Sequence[tuple[Token, int]]) -> Iterator[Token]:
    """A character spans from its first byte to its last, and has their lowest probability."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    for index, (last, byte) in enumerate(run):
        if text := decoder.decode(bytes([byte])):
            parts = [token for token, _ in run[index + 1 - len(text.encode()) : index + 1]]
            weakest = min(parts, key=lambda token: token.log_prob / token.count)
            yield replace(weakest, id=parts[0].id, start=parts[0].start, end=last.end, text=text)


def tagged(
    tokens: Iterable[Token], vocabulary: Sequence[str], languages: Collection[str]
) -> str | None:
    """The first `<|xx|>` token that names one of the model's own languages."""
    pieces = (vocabulary[token.id] for token in tokens if 0 <= token.id < len(vocabulary))
    tags = (TAG.fullmatch(piece) for piece in pieces)
    return next((tag[1] for tag in tags if tag and tag[1] in languages), None)
