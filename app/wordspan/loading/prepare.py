"""From a user's options to a bundle that is built, and has been seen to work on this machine."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from wordspan.backends import PORTABLE
from wordspan.bundles import integrity, pruning
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.source import locate, locate_offline
from wordspan.bundles.speaker_models import repositories
from wordspan.inference.batch import Models
from wordspan.loading.candidates import LoadOptions, candidates
from wordspan.loading.check import load_warm
from wordspan.loading.record import read_record, write_record
from wordspan.loading.trials import SelfCheckError, build_unchecked, fastest, run_trials

log = logging.getLogger(__name__)


def prepare(options: LoadOptions, *, check_again: bool = False, in_full: bool = False) -> Bundle:
    """Download, build and try the candidates, and remember the best that works.

    One that has worked before is tried again with `check_again`, and read whole with `in_full`.
    """
    prepared = None if check_again else find_prepared(options, in_full=in_full)
    if prepared:
        return noting_fallback(prepared)
    source = locate(options.model)
    bundles = candidates(source, options)
    trials = run_trials(source, bundles, options, known={})
    bundle = fastest(bundles, trials)
    # A build may fail for want of memory, and so is tried again.
    if all(tried.folder.is_dir() for tried in bundles[: len(trials)]):
        write_record(source, bundles, options, bundle)
    for removed in pruning.prune(repositories(), only_own=True):
        log.info("Removed %s, which is no longer needed.", removed.path)
    return bundle


def noting_fallback(bundle: Bundle) -> Bundle:
    """For one that was chosen at an earlier start. A trial logs its own failure."""
    if bundle.fallbacks:
        log.warning("Using %s, since %s", bundle, bundle.fallbacks[0])
    return bundle


def find_prepared(options: LoadOptions, *, in_full: bool = False) -> Bundle | None:
    """What `prepare` would return, if that takes no work. Refuses wrong options, offline."""
    source = locate_offline(options.model)
    if source is None:
        return None
    bundles = candidates(source, options)
    record = read_record(source, bundles, options)
    if record is None:
        return None
    with suppress(OSError, SelfCheckError):
        bundle = fastest(bundles, record.trials)
        is_untouched = integrity.stamp(bundle.folder) == record.stamp
        if is_untouched and not bundle.damage(in_full=in_full):
            return bundle
    return None


def prepare_another(options: LoadOptions, bundle: Bundle, failure: str) -> Bundle:
    """The best of the others, after `bundle` failed in service. That may pass, so it isn't kept."""
    source = locate(options.model)
    bundles = candidates(source, options)
    known = {trial.bundle: trial for trial in bundle.trials}
    known[str(bundle)] = replace(bundle.trial, failure=failure)
    return fastest(bundles, run_trials(source, bundles, options, known))


def build_portable(options: LoadOptions) -> None:
    source = locate(options.model)
    bundles = candidates(source, replace(options, runtime=PORTABLE.name))
    build_unchecked(source, bundles[0], options)


def load_intact(
    wanted: Sequence[LoadOptions], bundles: Sequence[Bundle], started_at: float, threads: int
) -> Models:
    """For a worker, which may start long after the server has checked its bundles."""
    for options, bundle in zip(wanted, bundles, strict=True):
        if bundle.damage(in_full=integrity.was_written_to(bundle.folder, since=started_at)):
            prepare(options, in_full=True)
    return load_warm(bundles, threads)
