"""The self-check: what can't be tried before a release is tried on the user's own machine."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.bundles import sample
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.catalogue import is_in_catalogue
from wordspan.bundles.model import Job, Model
from wordspan.cores import usable_cores
from wordspan.errors import ModelError
from wordspan.options import Options
from wordspan.runtimes import Session
from wordspan.words.scoring import word_errors
from wordspan.words.tokens import Token, render

WARM_UP_SAMPLES = 24_000


def self_check(bundle: Bundle) -> None:
    """Run the built-in clip through every bucket, since each is compiled on its own.

    A catalogue model is held to its `wer_max`. Another may not know English, so it need only run;
    its driver refuses outputs that are not finite.
    """
    model, manifest = Model(bundle, usable_cores()), bundle.manifest
    trials = _repeated if manifest.is_frame_synchronous else _padded
    for repeats, tokens in trials(model):
        heard = "".join(token.text for token in tokens).strip()
        errors, words = word_errors(" ".join([sample.TEXT] * repeats), heard)
        if is_in_catalogue(manifest) and errors > manifest.success.wer_max * words:
            raise ModelError(f"It heard the built-in clip as {heard[:80]!r}.")


def warm_up_jobs(model: Model) -> list[Job]:
    """Each bucket needs a first run of its own. Without buckets, a moment of speech will do."""
    if model.buckets:
        return [job for _, job in _trial_jobs(model)]
    moment = Window(0, sample.read_sample()[:WARM_UP_SAMPLES])
    return [Job(model.name, Options(), (moment,))]


def _repeated(model: Model) -> Iterator[tuple[int, Iterable[Token]]]:
    for repeats, job in _trial_jobs(model):
        (result,) = model.run(job)
        yield repeats, result.tokens


def _padded(model: Model) -> Iterator[tuple[int, Iterable[Token]]]:
    """A healthy attention decoder may lose count of a sentence's repeats, so it hears one."""
    manifest, parts = model.manifest, model.parts
    driver = manifest.model_family.drivers[manifest.decode.driver]
    for bucket in _trial_buckets(model):
        only = (bucket,) if model.buckets else ()
        sessions = {role: _Narrowed(session, only) for role, session in parts.sessions.items()}
        clip = sample.read_sample()[: bucket * manifest.audio.hop_length]
        (decoded,) = driver(replace(parts, sessions=sessions)).decode([clip], Options(), ())
        yield 1, render(decoded.tokens, parts.vocabulary)


@dataclass(frozen=True)
class _Narrowed:
    """A session that offers only some of its buckets."""

    session: Session
    buckets: tuple[int, ...]

    @property
    def inputs(self) -> Collection[str]:
        return self.session.inputs

    def run(self, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        return self.session.run(inputs)


def _trial_jobs(model: Model) -> list[tuple[int, Job]]:
    """For each of the model's buckets, the built-in clip as many times as it fits."""
    clip, hop = sample.read_sample(), model.manifest.audio.hop_length
    jobs = []
    for bucket in _trial_buckets(model):
        repeats = max(bucket * hop // len(clip), 1)
        window = Window(0, np.tile(clip, repeats)[: bucket * hop])
        jobs.append((repeats, Job(model.name, Options(), (window,))))
    return jobs


def _trial_buckets(model: Model) -> tuple[int, ...]:
    return model.buckets or model.manifest.audio.buckets[:1]
