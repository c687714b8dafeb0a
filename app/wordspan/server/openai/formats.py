"""A transcript in the shapes that OpenAI gives it."""

import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import Any

from wordspan.track import Said
from wordspan.words import segments
from wordspan.words.characters import join
from wordspan.words.language import NAMES
from wordspan.words.punctuation import bare
from wordspan.words.tokens import Token
from wordspan.words.transcript import Transcript, Word

Json = dict[str, Any]

LEAST_LOG_PROB = -100.0  # JSON has no infinity.
SEEK_PER_S = 100  # Whisper counts mel frames.


def to_json(transcript: Transcript, said: Sequence[Said], *, with_logprobs: bool) -> Json:
    body = {"text": transcript.text, **languages(transcript.language), **_extras(transcript)}
    return body | ({"logprobs": logprobs(said)} if with_logprobs else {})


def to_verbose_json(
    transcript: Transcript, said: Sequence[Said], granularities: Collection[str]
) -> Json:
    body: Json = {
        "task": "transcribe",
        "language": NAMES.get(transcript.language or "", transcript.language or ""),
        "duration": transcript.duration,
        "text": transcript.text,
    }
    if "segment" in granularities:
        body["segments"] = list(_segments(transcript.words, said))
    if "word" in granularities:
        words = transcript.words
        body["words"] = [{"word": bare(w.word), "start": w.start, "end": w.end} for w in words]
    return body | _extras(transcript)


def languages(code: str | None) -> Json:
    return {"languages": [{"code": code}]} if code else {}


def usage(duration_s: float) -> Json:
    return {"usage": {"type": "duration", "seconds": math.ceil(duration_s)}}


def warnings(given: Sequence[str]) -> Json:
    """Not OpenAI's, but a client must be able to learn that a part is missing."""
    return {"warnings": given} if given else {}


def continuation(said: Sequence[Said], after: Said | None = None) -> str:
    """What the words add to a text that ends with `after`."""
    before = [after.text] if after else []
    return join([*before, *(word.text for word in said)])[len("".join(before)) :]


def logprobs(said: Sequence[Said], after: Said | None = None) -> list[Json]:
    """The tokens, which join to the words' `continuation`."""
    entries = []
    for before, word in zip([after, *said], said, strict=False):
        space = continuation([word], before).removesuffix(word.text)
        for index, token in enumerate(word.tokens):
            text = ("" if index else space) + token.text.strip()
            entries.append({"token": text, "logprob": _log_prob(token), "bytes": [*text.encode()]})
    return entries


def _extras(transcript: Transcript) -> Json:
    return usage(transcript.duration) | warnings(transcript.warnings)


def _segments(words: Sequence[Word], said: Sequence[Said]) -> Iterator[Json]:
    first = 0
    for index, run in enumerate(segments.split(words)):
        segment, last = segments.to_segment(run), first + len(run)
        spoken, before = said[first:last], said[first - 1] if first else None
        tokens, utf8 = [token for word in spoken for token in word.tokens], segment.text.encode()
        yield {
            "id": index,
            "seek": round(segment.start * SEEK_PER_S),
            "start": segment.start,
            "end": segment.end,
            "text": continuation(spoken, before) if before else f" {segment.text}",
            "tokens": [token.id for token in tokens],
            "temperature": 0.0,
            "avg_logprob": round(fmean(map(_log_prob, tokens)), 6),
            "compression_ratio": round(len(utf8) / len(zlib.compress(utf8)), 6),
            # The chance that not one of its words was said.
            "no_speech_prob": round(math.prod(1 - word.confidence for word in run), 6),
        }
        first = last


def _log_prob(token: Token) -> float:
    return round(max(token.log_prob / token.count, LEAST_LOG_PROB), 6)
