"""From a user's options to a bundle that is built, and has been seen to work on this machine."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from wordspan.backends import BACKENDS, PORTABLE
from wordspan.backends.base import Backend
from wordspan.backends.machine import machine_key
from wordspan.bundles import cache, integrity
from wordspan.bundles.bundle import Bundle, in_cache
from wordspan.bundles.source import ModelSource, locate, locate_offline, served_name
from wordspan.errors import ModelError, OptionError, WordspanError
from wordspan.inference import check
from wordspan.inference.isolation import run_isolated
from wordspan.inference.job import Models
from wordspan.options import one_of

log = logging.getLogger(__name__)

AUTO = "auto"
WITH_DEVICES = [backend for backend in BACKENDS.values() if len(backend.devices) > 1]


@dataclass(frozen=True)
class LoadOptions:
    """`None` leaves a choice to the manifest."""

    model: str
    runtime: str = AUTO
    precision: str | None = None
    compute_units: str | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise OptionError(f"threads must be at least 1, not {self.threads}.", "threads")
        one_of("runtime", self.runtime, [AUTO, *BACKENDS])
        if self.precision is not None:
            named = (b for b in BACKENDS.values() if self.runtime in (AUTO, b.name))
            one_of("precision", self.precision, [p for b in named for p in b.precisions])
        if self.compute_units is not None:
            devices = [device for backend in WITH_DEVICES for device in backend.devices]
            one_of("compute_units", self.compute_units, devices)


def candidates(source: ModelSource, options: LoadOptions) -> list[Bundle]:
    """The bundle that was asked for, then those to fall back on. None need be built yet."""
    name, backend = served_name(options.model), _select_backend(source, options)
    if source.bundle:
        first = Bundle(name, source.manifest, source.bundle, options.compute_units)
        fallbacks = backend.fallbacks(first.precision, first.device)
        devices = (device for precision, device in fallbacks if precision == first.precision)
        return [first, *(replace(first, compute_units=device) for device in devices)]
    backends = dict.fromkeys([backend, PORTABLE])
    return [bundle for each in backends for bundle in _built_for(each, source, name, options)]


def _built_for(
    backend: Backend, source: ModelSource, name: str, wanted: LoadOptions
) -> Iterator[Bundle]:
    first = in_cache(source, name, backend, source.manifest.precision_on(backend, wanted.precision))
    if wanted.compute_units in backend.devices:
        first = replace(first, compute_units=wanted.compute_units)
    yield first
    for precision, device in backend.fallbacks(first.precision, first.device):
        yield replace(in_cache(source, name, backend, precision), compute_units=device)


def _select_backend(source: ModelSource, options: LoadOptions) -> Backend:
    """The one that the options name or imply, if this machine has it."""
    manifest, own = source.manifest, source.manifest.backend
    backend = BACKENDS.get(options.runtime) or _implied_backend(source, options.precision)
    built = manifest.encoder.precision
    if source.bundle and (backend, options.precision or built) != (own, built):
        raise OptionError(
            f"The bundle {options.model} is built for {own.name} in {built} only.",
            "runtime" if options.runtime == backend.name != own.name else "precision",
        )
    if machine := backend.missing(manifest.target.min_os):
        remedy = "Build the bundle with --target {}" if source.bundle else "Use the {} runtime"
        message = f"{backend.title} runs only on {machine}. {remedy.format(PORTABLE.name)}."
        raise OptionError(message, "runtime")
    if options.compute_units and backend not in WITH_DEVICES:
        titles = " and ".join(other.title for other in WITH_DEVICES)
        message = f"Compute units apply to {titles} only, not to {backend.name}."
        raise OptionError(message, "compute_units")
    return backend


def _implied_backend(source: ModelSource, precision: str | None) -> Backend:
    if source.bundle:
        return source.manifest.backend
    fitting = [b for b in BACKENDS.values() if precision in (None, *b.precisions)]
    available = [b for b in fitting if not b.missing(source.manifest.target.min_os)]
    return (available or fitting)[-1]


def find_prepared(options: LoadOptions) -> Bundle | None:
    """What `prepare` would return, if that takes no work. Refuses wrong options, offline."""
    source = locate_offline(options.model)
    if source is None:
        return None
    bundles = candidates(source, options)
    with suppress(OSError, ImportError, ValueError, IndexError):
        fallbacks = tuple(json.loads(_record_path(source, bundles).read_bytes()))
        if _is_untouched(bundle := bundles[len(fallbacks)], source):
            return replace(bundle, fallbacks=fallbacks)
    return None


def _is_untouched(bundle: Bundle, source: ModelSource) -> bool:
    """Whether it was read in full since it was last written to, and its samples still match."""
    if not bundle.folder.is_dir() or not _intact_path(bundle).exists():
        return False
    return not integrity.damage(bundle.folder, required=not source.bundle)


def load_intact(wanted: Sequence[LoadOptions], bundles: Sequence[Bundle], threads: int) -> Models:
    """For a worker, which may start long after its bundles were prepared."""
    for options, bundle in zip(wanted, bundles, strict=True):
        if not bundle.folder.is_dir() or integrity.damage(bundle.folder, required=False):
            prepare(options)
    return check.load_warm(bundles, threads)


def prepare(options: LoadOptions, *, check_again: bool = False, in_full: bool = False) -> Bundle:
    """Download, build and try each candidate in turn, and remember the first that works.

    One that has worked before is tried again with `check_again`, and read whole with `in_full`.
    """
    bundle = None if check_again else find_prepared(options)
    if bundle and not (in_full and integrity.damage(bundle.folder, in_full=True, required=False)):
        return bundle
    source = locate(options.model)
    bundles, fallbacks = candidates(source, options), list[str]()
    unbuilt: set[Path] = set()
    for bundle in bundles:
        if bundle.folder in unbuilt:
            continue
        _check_files(bundle, source)
        # A download that fails would fail for every candidate, so it ends the search.
        checkpoint = None if bundle.folder.is_dir() else source.fetch(options.model)
        try:
            _try(bundle, checkpoint)
        except cache.CacheError:
            raise
        except WordspanError as error:
            fallbacks.append(f"{bundle} failed: {error}")
            if not bundle.folder.is_dir():
                unbuilt.add(bundle.folder)
            if bundle is not bundles[-1]:
                log.warning("%s `wordspan verify` tries it again.", fallbacks[-1])
        else:
            # A build may fail for want of memory, and so is tried again. A cache may be read-only.
            if not unbuilt:
                with suppress(OSError, ImportError):
                    cache.write_file(_record_path(source, bundles), json.dumps(fallbacks))
                    cache.write_file(_intact_path(bundle), "")
            return replace(bundle, fallbacks=tuple(fallbacks))
    raise ModelError(fallbacks[-1])


def _check_files(bundle: Bundle, source: ModelSource) -> None:
    """What is damaged in the cache is removed. A user's own bundle is left as it is."""
    if not source.bundle:
        cache.discard_if_damaged(bundle.folder, in_full=True)
    elif damage := integrity.damage(bundle.folder, in_full=True, required=False):
        raise ModelError(
            f"The bundle {bundle.folder} is damaged: {damage}. Copy or build it again."
        )


def _intact_path(bundle: Bundle) -> Path:
    return cache.entry("intact", str(bundle.folder), integrity.stamp(bundle.folder))


def _try(bundle: Bundle, checkpoint: Path | None) -> None:
    """Each step in a process of its own: a build takes gigabytes, and a prediction may abort."""
    if checkpoint:
        run_isolated(partial(_build, bundle, checkpoint))
    log.info("Checking %s", bundle)
    run_isolated(partial(check.self_check, bundle))


def _build(bundle: Bundle, checkpoint: Path) -> None:
    from wordspan.bundles.build import build  # Slow to import, and rarely needed.

    def fill(folder: Path) -> None:
        log.info("Building %s", bundle)
        build(bundle.manifest, checkpoint, folder)

    cache.create_once(bundle.folder, fill)


def _record_path(source: ModelSource, bundles: Sequence[Bundle]) -> Path:
    """Where the failures are listed. A new OS, processor or runtime is checked afresh."""
    tried = [f"{b.folder} {b.device} {version(b.manifest.backend.distribution)}" for b in bundles]
    manifest = json.dumps(source.manifest.fields())
    return cache.entry("checked", *tried, machine_key(), manifest, source.fingerprint())
