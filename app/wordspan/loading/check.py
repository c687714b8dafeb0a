"""A model's first runs on the user's own machine: its self-check, and a worker's warm-up."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from timeit import repeat

import numpy as np
from rapidfuzz.distance import Levenshtein

from wordspan.audio import sample
from wordspan.audio.windows import Window
from wordspan.backends.base import CPU
from wordspan.backends.machine import usable_cores
from wordspan.bundles.bundle import Bundle, Trial
from wordspan.bundles.source import is_in_catalogue
from wordspan.families.spec import ModelSpec
from wordspan.inference.batch import Models
from wordspan.inference.model import Model
from wordspan.options import Options
from wordspan.text.characters import is_unspaced
from wordspan.words.tokens import Token, render

WARM_UP_SAMPLES = 24_000
TIMED_RUNS = 2
MAX_CPU_SHARE = 0.5  # Core ML falls back to the CPU op by op, and says nothing.


def sample_options(spec: ModelSpec) -> Options:
    """For the built-in clip, which is English. A model that lacks that need only run."""
    if not spec.traits.needs_language:
        return Options()
    return Options(language="en" if "en" in spec.languages else spec.languages[0])


def self_check(bundle: Bundle) -> Trial:
    """Run the built-in clip through every bucket, since each is compiled on its own, and time it.

    A catalogue model must meet its `wer_max`. Another may not know English, so it need only run;
    its driver refuses outputs that are not finite.
    """
    started = time.perf_counter()
    model = Model(bundle, usable_cores())
    trial = Trial(str(bundle), load_s=time.perf_counter() - started)
    trial = replace(trial, placement=model.resources.sessions["encoder"].placement())
    on_cpu = trial.placement.get("cpu", 0)
    if bundle.manifest.backend.accelerators and bundle.device != CPU and on_cpu > MAX_CPU_SHARE:
        return replace(trial, failure=f"{on_cpu:.0%} of its work fell to the CPU.")
    failure = _misrecognition(model)
    if failure:
        return replace(trial, failure=failure)
    return replace(trial, speeds=dict(_speeds(model)))


def _misrecognition(model: Model) -> str | None:
    manifest = model.bundle.manifest
    in_each_bucket = _repeated if model.spec.traits.is_frame_synchronous else _padded
    for repeats, tokens in in_each_bucket(model):
        text = "".join(token.text for token in tokens).strip()
        errors, words = word_errors(" ".join([sample.TEXT] * repeats), text)
        if is_in_catalogue(manifest) and errors > manifest.success.wer_max * words:
            return f"It heard the built-in clip as {text[:80]!r}."
    return None


def _speeds(model: Model) -> Iterator[tuple[float, float]]:
    """Of the encoder alone, since nothing else moves to a device."""
    audio = model.spec.audio
    session = model.resources.sessions["encoder"]
    for bucket in _trial_buckets(model):
        features = np.ones((bucket, model.spec.feature_width), np.float32)
        run = partial(session.run, {"features": features, "mask": features[:, :1].copy()})
        best_s = min(repeat(run, repeat=TIMED_RUNS, number=1))
        bucket_s = bucket * audio.hop_length / audio.sample_rate
        yield bucket_s, float(f"{bucket_s / best_s:.3g}")


def load_warm(bundles: Sequence[Bundle], threads: int) -> Models:
    """Each bucket needs a first run of its own. Without buckets, a moment of speech will do,
    unless that costs a whole window.
    """
    models = {bundle.name: Model(bundle, threads) for bundle in bundles}
    for model in models.values():
        if _buckets(model):
            list(_repeated(model))
        elif not model.spec.traits.pads_to_window:
            model.recognize(
                [Window(0, sample.read_sample()[:WARM_UP_SAMPLES])], sample_options(model.spec)
            )
    return models


def _repeated(model: Model) -> Iterator[tuple[int, Iterable[Token]]]:
    """In each bucket, the clip as many times as it fits."""
    clip = sample.read_sample()
    for bucket in _trial_buckets(model):
        samples = bucket * model.spec.audio.hop_length
        repeats = max(samples // len(clip), 1)
        window = Window(0, np.tile(clip, repeats)[:samples])
        (hypothesis,) = model.recognize([window], sample_options(model.spec))
        yield repeats, hypothesis.tokens


def _padded(model: Model) -> Iterator[tuple[int, Iterable[Token]]]:
    """A healthy attention decoder may lose count of a sentence's repeats, so it gets one."""
    resources = model.resources
    for bucket in _trial_buckets(model):
        encoder = copy(resources.sessions["encoder"])
        if encoder.buckets:
            encoder.buckets = (bucket,)
        sessions = {**resources.sessions, "encoder": encoder}
        driver = model.bundle.manifest.model_family.driver(replace(resources, sessions=sessions))
        clip = sample.read_sample()[: bucket * model.spec.audio.hop_length]
        (hypothesis,) = driver.decode([clip], sample_options(model.spec), ())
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
