"""From a user's options to a bundle that is built, and has been seen to work on this machine."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from wordspan.backends import PORTABLE
from wordspan.backends.machine import machine_key
from wordspan.bundles import cache, integrity, pruning
from wordspan.bundles.bundle import Bundle, Trial
from wordspan.bundles.keys import installed_version
from wordspan.bundles.source import ModelSource, locate, locate_offline
from wordspan.bundles.speaker_models import repositories
from wordspan.errors import ModelError, WordspanError
from wordspan.inference.job import Models
from wordspan.loading import check
from wordspan.loading.candidates import LoadOptions, are_rivals, candidates
from wordspan.processes.isolation import ChildHungError, run_isolated

log = logging.getLogger(__name__)


class SelfCheckError(ModelError):
    """No candidate works."""

    trials: Sequence[Trial] = ()


@dataclass(frozen=True)
class _Record:
    """What the self-checks found, so that later starts need none."""

    folder: str
    stamp: str
    """Of the folder, when it was last read in full."""
    trials: tuple[Trial, ...]


def find_prepared(options: LoadOptions) -> Bundle | None:
    """What `prepare` would return, if that takes no work. Refuses wrong options, offline."""
    source = locate_offline(options.model)
    if source is None:
        return None
    bundles = candidates(source, options)
    with suppress(OSError, msgspec.DecodeError, SelfCheckError):
        record = msgspec.json.decode(_record_path(source, bundles).read_bytes(), type=_Record)
        bundle = _fastest(bundles, record.trials)
        is_untouched = bundle.folder.is_dir() and integrity.stamp(bundle.folder) == record.stamp
        if is_untouched and not integrity.damage(bundle.folder, required=not source.bundle):
            return bundle
    return None


def load_intact(wanted: Sequence[LoadOptions], bundles: Sequence[Bundle], threads: int) -> Models:
    """For a worker, which may start long after its bundles were prepared."""
    for options, bundle in zip(wanted, bundles, strict=True):
        if not bundle.folder.is_dir() or integrity.damage(bundle.folder, required=False):
            prepare(options)
    return check.load_warm(bundles, threads)


def prepare(options: LoadOptions, *, check_again: bool = False, in_full: bool = False) -> Bundle:
    """Download, build and try the candidates, and remember the best that works.

    One that has worked before is tried again with `check_again`, and read whole with `in_full`.
    """
    bundle = None if check_again else find_prepared(options)
    if bundle and not (in_full and integrity.damage(bundle.folder, in_full=True, required=False)):
        return bundle
    source = locate(options.model)
    bundles = candidates(source, options)
    bundle = _fastest(bundles, tuple(_trials(source, bundles, options, {})))
    # A build may fail for want of memory, and so is tried again.
    if all(tried.folder.is_dir() for tried in bundles[: len(bundle.trials)]):
        record = _Record(str(bundle.folder), integrity.stamp(bundle.folder), bundle.trials)
        cache.write_note(_record_path(source, bundles), msgspec.json.encode(record).decode())
    for removed in pruning.prune(repositories(), older_releases=False):
        log.info("Removed %s, which is no longer needed.", removed.path)
    return bundle


def build_portable(options: LoadOptions) -> None:
    source = locate(options.model)
    bundle, *_ = candidates(source, replace(options, runtime=PORTABLE.name))
    _check_files(bundle, source)
    if not bundle.folder.is_dir():
        run_isolated(_builder(source, bundle, options))


def prepare_another(options: LoadOptions, bundle: Bundle, failure: str) -> Bundle:
    """The best of the others, after `bundle` failed in service. That may pass, so it isn't kept."""
    source = locate(options.model)
    bundles, known = candidates(source, options), {trial.bundle: trial for trial in bundle.trials}
    known[str(bundle)] = replace(bundle.trial, failure=failure)
    return _fastest(bundles, tuple(_trials(source, bundles, options, known)))


def _trials(
    source: ModelSource, bundles: Sequence[Bundle], options: LoadOptions, known: Mapping[str, Trial]
) -> Iterator[Trial]:
    """One for each candidate, until one has passed and its rivals have had their turn."""
    has_passed, unbuilt = False, dict[Path, Trial]()
    for index, bundle in enumerate(bundles):
        if has_passed and not are_rivals(bundles[0], bundle):
            return
        if bundle.folder in unbuilt:
            yield replace(unbuilt[bundle.folder], bundle=str(bundle))
            continue
        can_skip = any(later.folder.is_dir() for later in bundles[index + 1 :])
        yield (trial := known.get(str(bundle)) or _trial(source, bundle, options, can_skip))
        has_passed |= not trial.failure
        if not bundle.folder.is_dir():
            unbuilt[bundle.folder] = trial
        if trial.failure and bundle is not bundles[-1] and str(bundle) not in known:
            log.warning("%s `wordspan verify` tries it again.", trial.complaint)


def _fastest(bundles: Sequence[Bundle], trials: tuple[Trial, ...]) -> Bundle:
    passed = [pair for pair in zip(bundles, trials, strict=False) if not pair[1].failure]
    if not passed:
        error = SelfCheckError(trials[-1].complaint)
        error.trials = trials
        raise error
    return replace(min(passed, key=lambda pair: pair[1].encoder_s)[0], trials=trials)


def _trial(source: ModelSource, bundle: Bundle, options: LoadOptions, can_skip: bool) -> Trial:
    """A failed download, or a cache that can't be written, would stop every build. So it ends the
    search, unless that `can_skip` to a later candidate which is built already.
    """
    _check_files(bundle, source)
    try:
        build = None if bundle.folder.is_dir() else _builder(source, bundle, options)
        return _build_and_check(bundle, build, options.check_s)
    except ModelError as error:
        if not can_skip:
            raise
        return Trial(str(bundle), str(error))


def _build_and_check(bundle: Bundle, build: Callable[[], None] | None, check_s: float) -> Trial:
    """Each step in a process of its own: a build takes gigabytes, and a prediction may abort."""
    try:
        if build:
            run_isolated(build)
        may_compile = bool(bundle.manifest.backend.accelerators)
        log.info("Checking %s.%s", bundle, " The first time may take minutes." * may_compile)
        return run_isolated(partial(check.self_check, bundle), check_s)
    except cache.CacheError:
        raise
    except ChildHungError as error:
        return Trial(str(bundle), f"{error}. WORDSPAN_CHECK_S allows it longer.")
    except WordspanError as error:
        return Trial(str(bundle), str(error))


def _check_files(bundle: Bundle, source: ModelSource) -> None:
    """What is damaged in the cache is removed. A user's own bundle is left as it is."""
    if not source.bundle:
        cache.discard_if_damaged(bundle.folder, in_full=True)
    elif damage := integrity.damage(bundle.folder, in_full=True, required=False):
        raise ModelError(
            f"The bundle {bundle.folder} is damaged: {damage}. Copy or build it again."
        )


def _builder(source: ModelSource, bundle: Bundle, options: LoadOptions) -> Callable[[], None]:
    """Downloads the checkpoint first, if need be."""
    checkpoint = source.fetch(options.model)
    return partial(_build, bundle, checkpoint, str(source.checkpoint or options.model))


def _build(bundle: Bundle, checkpoint: Path, model: str) -> None:
    from wordspan.bundles.build import build  # Slow to import, and rarely needed.

    def fill(folder: Path) -> None:
        log.info("Building %s. This may take minutes, the first time only.", bundle)
        build(bundle.manifest, checkpoint, folder)

    origin = {"model": model, "runtime": bundle.runtime, "precision": bundle.precision}
    cache.create_once(bundle.folder, fill, origin)


def _record_path(source: ModelSource, bundles: Sequence[Bundle]) -> Path:
    """A new OS, processor or runtime is checked afresh."""
    tried = [
        f"{b} {b.compute_units} {b.folder} {installed_version(b.manifest.backend.distribution)}"
        for b in bundles
    ]
    manifest = json.dumps(source.manifest.fields())
    return cache.entry("checked", *tried, machine_key(), manifest, source.fingerprint())
