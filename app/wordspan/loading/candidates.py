"""From a user's options to the bundles and devices that are worth trying, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from wordspan.backends import BACKENDS, PORTABLE
from wordspan.backends.base import Backend, TunedBackend
from wordspan.bundles.bundle import Bundle, in_cache
from wordspan.bundles.manifest import Manifest
from wordspan.bundles.source import ModelSource, locate_offline, served_name
from wordspan.errors import OptionError, one_of
from wordspan.options import CHECK_S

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
    check_s: float = CHECK_S

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise OptionError(f"threads must be at least 1, not {self.threads}.", "threads")
        one_of("runtime", self.runtime, [AUTO, *BACKENDS])
        if self.precision is not None:
            precisions = dict.fromkeys(p for b in self.backends for p in b.precisions)
            one_of("precision", self.precision, list(precisions))
        if self.compute_units is not None:
            devices = [device for backend in WITH_DEVICES for device in backend.devices]
            one_of("compute_units", self.compute_units, devices)

    @property
    def backends(self) -> list[Backend]:
        return [backend for backend in BACKENDS.values() if self.runtime in (AUTO, backend.name)]


def candidates(source: ModelSource, options: LoadOptions) -> list[Bundle]:
    """The bundle that was asked for, its rivals, then those to fall back on. None need be built."""
    name, backend = served_name(options.model), _select_backend(source, options)
    if source.bundle:
        first = Bundle(name, source.manifest, source.bundle, options.compute_units)
        devices = (device for precision, device in _others(first) if precision == first.precision)
        return [first, *(replace(first, compute_units=device) for device in devices)]
    backends = dict.fromkeys([backend, PORTABLE])
    return [bundle for each in backends for bundle in _built_for(each, source, name, options)]


def are_rivals(first: Bundle, other: Bundle) -> bool:
    """Whether only timing both can choose between them. A device that was asked for has none."""
    accelerators = first.manifest.backend.accelerators
    is_open = first.compute_units is None and first.device in accelerators
    return is_open and other.folder == first.folder and other.device in accelerators


def _built_for(
    backend: Backend, source: ModelSource, name: str, wanted: LoadOptions
) -> Iterator[Bundle]:
    first = in_cache(source, name, backend, source.manifest.precision_on(backend, wanted.precision))
    if wanted.compute_units in backend.devices:
        first = replace(first, compute_units=wanted.compute_units)
    yield first
    for precision, device in _others(first):
        yield replace(in_cache(source, name, backend, precision), compute_units=device)


def _others(first: Bundle) -> list[tuple[str, str]]:
    """The precisions and devices that come after it, on its backend."""
    backend, own = first.manifest.backend, (first.precision, first.device)
    devices = (
        d for d in backend.accelerators if are_rivals(first, replace(first, compute_units=d))
    )
    pairs = dict.fromkeys([*((first.precision, d) for d in devices), *backend.fallbacks(*own)])
    return [pair for pair in pairs if pair != own and pair[1] not in first.manifest.target.avoid]


def likely_backend(options: LoadOptions) -> Backend:
    """The first that will be tried, as far as that is known with no download."""
    if source := locate_offline(options.model):
        return _select_backend(source, options)
    return ([b for b in options.backends if not b.missing(None)] or [PORTABLE])[-1]


def check_precision(manifest: Manifest, backend: Backend, precision: str | None) -> None:
    if precision and precision not in manifest.precisions_on(backend):
        raise OptionError(
            f"{manifest.name} is reported to be many times slower in {precision} on "
            f"{backend.title}. Use {manifest.precision_on(backend)} there.",
            "precision",
        )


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
    check_precision(manifest, backend, options.precision)
    return backend


def _implied_backend(source: ModelSource, precision: str | None) -> Backend:
    if source.bundle:
        return source.manifest.backend
    fitting = [
        b for b in BACKENDS.values() if precision in (None, *source.manifest.precisions_on(b))
    ]
    available = [b for b in fitting if not b.missing(source.manifest.target.min_os)]
    usual = source.manifest.precision_on(PORTABLE, precision)
    worthwhile = [b for b in available if not isinstance(b, TunedBackend) or b.is_faster(usual)]
    return (worthwhile or fitting)[-1]
