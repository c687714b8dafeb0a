"""Building the candidates and checking them in turn, and choosing among those that pass."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from wordspan.backends import PORTABLE
from wordspan.bundles import cache
from wordspan.bundles.bundle import Bundle, Trial
from wordspan.bundles.source import ModelSource
from wordspan.errors import ModelError, WordspanError
from wordspan.loading.candidates import LoadOptions, are_rivals, must_race
from wordspan.loading.check import self_check
from wordspan.loading.race import WINNING_SPEED, relative_speed
from wordspan.processes.isolation import ChildHungError, run_isolated

log = logging.getLogger(__name__)

Build = Callable[[], None]


class SelfCheckError(ModelError):
    """No candidate works."""

    trials: Sequence[Trial] = ()


def run_trials(
    source: ModelSource, bundles: Sequence[Bundle], options: LoadOptions, known: Mapping[str, Trial]
) -> tuple[Trial, ...]:
    """One for each candidate, until one has passed and its rivals have had their turn.

    Those that are `known`, by their bundles' descriptions, are not run again.
    """
    trials: list[Trial] = []
    failed_builds: dict[Path, Trial] = {}
    for index, bundle in enumerate(bundles):
        has_passed = any(not trial.failure for trial in trials)
        if has_passed and not are_rivals(bundles[0], bundle):
            break
        if bundle.folder in failed_builds:  # Another device would need the same build.
            trials.append(replace(failed_builds[bundle.folder], bundle=str(bundle)))
            continue
        later = bundles[index + 1 :]
        trial = known.get(str(bundle))
        if trial is None:
            can_skip = any(other.folder.is_dir() for other in later)
            trial = _trial(source, bundle, options, can_skip)
            if trial.failure and later:
                log.warning("%s `wordspan verify` tries it again.", trial.complaint)
        trials.append(trial)
        if not bundle.folder.is_dir():
            failed_builds[bundle.folder] = trial
    return tuple(trials)


def fastest(bundles: Sequence[Bundle], trials: tuple[Trial, ...]) -> Bundle:
    """Of those that passed. The last candidates may have had no trial."""
    tried = zip(bundles, trials, strict=False)
    passed = [(bundle, trial) for bundle, trial in tried if not trial.failure]
    if not passed:
        error = SelfCheckError(trials[-1].complaint)
        error.trials = trials
        raise error
    best, _ = min(passed, key=lambda pair: pair[1].encoder_s)
    return replace(best, trials=trials)


def build_unchecked(source: ModelSource, bundle: Bundle, options: LoadOptions) -> None:
    _check_files(bundle)
    build = _pending_build(source, bundle, options)
    if build:
        run_isolated(build)


def _trial(source: ModelSource, bundle: Bundle, options: LoadOptions, can_skip: bool) -> Trial:
    """A failed download, or a cache that can't be written, would stop every build. So it ends the
    search, unless that `can_skip` to a later candidate which is built already.
    """
    _check_files(bundle)
    try:
        build = _pending_build(source, bundle, options)
        return _build_and_check(bundle, build, options)
    except ModelError as error:
        if not can_skip:
            raise
        return Trial(str(bundle), str(error))


def _build_and_check(bundle: Bundle, build: Build | None, options: LoadOptions) -> Trial:
    """Each step in a process of its own: a build takes gigabytes, and a prediction may abort."""
    may_compile = bool(bundle.manifest.backend.accelerators)
    notice = " The first time may take minutes." if may_compile else ""
    try:
        if build:
            run_isolated(build)
        log.info("Checking %s.%s", bundle, notice)
        return run_isolated(partial(_check, bundle, options), options.check_s)
    except cache.CacheError:
        raise
    except ChildHungError as error:
        return Trial(str(bundle), f"{error}. WORDSPAN_CHECK_S allows it longer.")
    except WordspanError as error:
        return Trial(str(bundle), str(error))


def _check(bundle: Bundle, options: LoadOptions) -> Trial:
    trial = self_check(bundle)
    if trial.failure or not must_race(bundle, options):
        return trial
    speed = relative_speed(bundle.manifest.backend, bundle.precision, bundle.device)
    if speed >= WINNING_SPEED:
        return trial
    return replace(
        trial, failure=f"It is {speed:.2f} times as fast as {PORTABLE.title}.", is_outrun=True
    )


def _check_files(bundle: Bundle) -> None:
    """What is damaged in the cache is removed. A user's own bundle is left as it is."""
    if bundle.is_cached:
        cache.discard_if_damaged(bundle.folder, in_full=True)
        return
    damage = bundle.damage(in_full=True)
    if damage:
        raise ModelError(
            f"The bundle {bundle.folder} is damaged: {damage}. Copy or build it again."
        )


def _pending_build(source: ModelSource, bundle: Bundle, options: LoadOptions) -> Build | None:
    """`None` for one that is built. Otherwise the checkpoint is downloaded first, if need be."""
    if bundle.folder.is_dir():
        return None
    checkpoint = source.fetch(options.model)
    return partial(_build, bundle, checkpoint, str(source.checkpoint or options.model))


def _build(bundle: Bundle, checkpoint: Path, model: str) -> None:
    from wordspan.bundles.build import build  # Slow to import, and rarely needed.

    def fill(folder: Path) -> None:
        log.info("Building %s. This may take minutes, the first time only.", bundle)
        build(bundle.manifest, checkpoint, folder)

    origin = {"model": model, "runtime": bundle.runtime, "precision": bundle.precision}
    cache.create_once(bundle.folder, fill, origin)
