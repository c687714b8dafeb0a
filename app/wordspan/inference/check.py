"""A model's first runs on the user's own machine: its self-check, and a worker's warm-up."""

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from wordspan.audio import sample
from wordspan.audio.windows import Window
from wordspan.backends.machine import usable_cores
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.source import is_in_catalogue
from wordspan.errors import ModelError
from wordspan.inference.job import Models
from wordspan.inference.model import Model
from wordspan.options import Options
from wordspan.words.characters import is_unspaced
from wordspan.words.tokens import Token, render

WARM_UP_SAMPLES = 24_000


def self_check(bundle: Bundle) -> None:
    """Run the built-in clip through every bucket, since each is compiled on its own.

    A catalogue model must meet its `wer_max`. Another may not know English, so it need only run;
    its driver refuses outputs that are not finite.
    """
    model, manifest = Model(bundle, usable_cores()), bundle.manifest
    trials = _repeated if bundle.spec.is_frame_synchronous else _padded
    for repeats, tokens in trials(model):
        text = "".join(token.text for token in tokens).strip()
        errors, words = word_errors(" ".join([sample.TEXT] * repeats), text)
        if is_in_catalogue(manifest) and errors > manifest.success.wer_max * words:
            raise ModelError(f"It heard the built-in clip as {text[:80]!r}.")


def load_warm(bundles: Sequence[Bundle], threads: int) -> Models:
    """Each bucket needs a first run of its own. Without buckets, a moment of speech will do."""
    models = {bundle.name: Model(bundle, threads) for bundle in bundles}
    for model in models.values():
        if _buckets(model):
            list(_repeated(model))
        else:
            model.recognize([Window(0, sample.read_sample()[:WARM_UP_SAMPLES])], Options())
    return models


def _repeated(model: Model) -> Iterator[tuple[int, Iterable[Token]]]:
    """In each bucket, the clip as many times as it fits."""
    clip = sample.read_sample()
    for bucket in _trial_buckets(model):
        samples = bucket * model.spec.audio.hop_length
        repeats = max(samples // len(clip), 1)
        (hypothesis,) = model.recognize([Window(0, np.tile(clip, repeats)[:samples])], Options())
        yield repeats, hypothesis.tokens


def _padded(model: Model) -> Iterator[tuple[int, Iterable[Token]]]:
    """A healthy attention decoder may lose count of a sentence's repeats, so it gets one."""
    resources = model.resources
    for bucket in _trial_buckets(model):
        sessions = {role: copy(session) for role, session in resources.sessions.items()}
        for session in sessions.values():
            session.buckets = (bucket,) if _buckets(model) else ()
        driver = model.bundle.manifest.model_family.driver(replace(resources, sessions=sessions))
        clip = sample.read_sample()[: bucket * model.spec.audio.hop_length]
        (hypothesis,) = driver.decode([clip], Options(), ())
        yield 1, render(hypothesis.tokens, resources.vocabulary)


def _buckets(model: Model) -> tuple[int, ...]:
    return model.resources.sessions["encoder"].buckets


def _trial_buckets(model: Model) -> tuple[int, ...]:
    return _buckets(model) or model.spec.audio.buckets[:1]


def word_errors(reference: str, hypothesis: str) -> tuple[int, int]:
    """The edits between two texts, and the reference's length.

    Case and punctuation don't count. Japanese and Chinese count by character.
    """
    expected = _units(reference)
    return Levenshtein.distance(expected, _units(hypothesis)), len(expected)


def _units(text: str) -> list[str]:
    spaced = "".join(f" {char} " if is_unspaced(char) else char for char in text.casefold())
    return re.findall(r"\w+", re.sub("['’]", "", spaced))
