"""A window's hypothesis as JSON, and back, to the last bit."""

import base64
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from wordspan.families.base import Hypothesis
from wordspan.speakers.phrases import Phrase
from wordspan.warnings import Kind, TranscriptWarning
from wordspan.words.tokens import Token


def encode(hypothesis: Hypothesis) -> bytes:
    warnings = [vars(warning) | {"kind": warning.kind.name} for warning in hypothesis.warnings]
    return msgspec.json.encode(vars(hypothesis) | {"warnings": warnings}, enc_hook=_from_numpy)


def decode(content: bytes) -> Hypothesis:
    """Raises `ValueError`, `TypeError` or `KeyError` for what another release wrote differently."""
    fields = msgspec.json.decode(content)
    return replace(
        Hypothesis(**fields),
        tokens=msgspec.convert(fields["tokens"], list[Token]),
        log_probs=_to_numpy(fields["log_probs"]),
        warnings=tuple(
            TranscriptWarning(**w | {"kind": Kind[w["kind"]]}) for w in fields["warnings"]
        ),
        missed=tuple(map(tuple, fields["missed"])),
        phrases=[Phrase(**{k: _to_numpy(v) for k, v in p.items()}) for p in fields["phrases"]],
    )


def _from_numpy(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return {"dtype": value.dtype.str, "shape": value.shape, "base64": value.tobytes()}


def _to_numpy(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    data = bytearray(base64.b64decode(value["base64"]))
    return np.frombuffer(data, value["dtype"]).reshape(value["shape"])
