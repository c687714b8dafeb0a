"""From a user's options to the bundles and devices that are worth trying, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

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
            precisions = chain.from_iterable(backend.precisions for backend in self.backends)
            one_of("precision", self.precision, list(dict.fromkeys(precisions)))
        if self.compute_units is not None:
            devices = [device for backend in WITH_DEVICES for device in backend.devices]
            one_of("compute_units", self.compute_units, devices)

    @property
    def backends(self) -> list[Backend]:
        return [backend for backend in BACKENDS.values() if self.runtime in (AUTO, backend.name)]


def candidates(source: ModelSource, options: LoadOptions) -> list[Bundle]:
    """The bundle that was asked for, its rivals, then those to fall back on. None need be built."""
    name = served_name(options.model)
    backend = _select_backend(source, options)
    if source.bundle:
        return _on_each_device(Bundle(name, source.manifest, source.bundle, options.compute_units))
    bundles = list(_built_for(backend, source, name, options))
    if backend is not PORTABLE:
        bundles += _built_for(PORTABLE, source, name, options)
    return bundles


def _on_each_device(first: Bundle) -> list[Bundle]:
    """A user's bundle has only the precision that it was built in."""
    bundles = [first]
    for precision, device in _others(first):
        if precision == first.precision:
            bundles.append(replace(first, compute_units=device))
    return bundles


def are_rivals(first: Bundle, other: Bundle) -> bool:
    """Whether only timing both can choose between them. A device that was asked for has none."""
    accelerators = first.manifest.backend.accelerators
    is_open = first.compute_units is None and first.device in accelerators
    return is_open and other.folder == first.folder and other.device in accelerators


def must_race(bundle: Bundle, options: LoadOptions) -> bool:
    """A tuned backend that nobody asked for has to race the portable one."""
    backend = bundle.manifest.backend
    is_tuned = isinstance(backend, TunedBackend) and bundle.device != backend.named_device
    return is_tuned and options.runtime == AUTO


def _built_for(
    backend: Backend, source: ModelSource, name: str, wanted: LoadOptions
) -> Iterator[Bundle]:
    first = in_cache(source, name, backend, source.manifest.precision_on(backend, wanted.precision))
    if wanted.compute_units in backend.devices:
        first = replace(first, compute_units=wanted.compute_units)
    if isinstance(backend, TunedBackend):
        first = replace(first, compute_units=backend.own_devices()[0])
    yield first
    for precision, device in _others(first):
        yield replace(in_cache(source, name, backend, precision), compute_units=device)


def _others(first: Bundle) -> list[tuple[str, str]]:
    """The precisions and devices that come after it, on its backend."""
    backend = first.manifest.backend
    rivals = [
        (first.precision, device)
        for device in backend.accelerators
        if are_rivals(first, replace(first, compute_units=device))
    ]
    fallbacks = backend.fallbacks(first.precision, first.device)
    others: list[tuple[str, str]] = []
    for precision, device in [*rivals, *fallbacks]:
        is_new = (precision, device) not in [(first.precision, first.device), *others]
        if is_new and device not in first.manifest.target.avoid:
            others.append((precision, device))
    return others


def likely_backend(options: LoadOptions) -> Backend:
    """The first that will be tried, as far as that is known with no download."""
    source = locate_offline(options.model)
    if source:
        return _select_backend(source, options)
    available = [backend for backend in options.backends if not backend.missing(None)]
    return available[-1] if available else PORTABLE


def check_precision(manifest: Manifest, backend: Backend, precision: str | None) -> None:
    if precision and precision not in manifest.precisions_on(backend):
        raise OptionError(
            f"{manifest.name} is reported to be many times slower in {precision} on "
            f"{backend.title}. Use {manifest.precision_on(backend)} there.",
            "precision",
        )


def _select_backend(source: ModelSource, options: LoadOptions) -> Backend:
    """The one that the options name or imply, if this machine has it."""
    backend = BACKENDS.get(options.runtime) or _implied_backend(source, options.precision)
    if source.bundle:
        _require_as_built(source.manifest, backend, options)
    machine = backend.missing(source.manifest.target.min_os)
    if machine:
        remedy = "Build the bundle with --target {}" if source.bundle else "Use the {} runtime"
        message = f"{backend.title} runs only on {machine}. {remedy.format(PORTABLE.name)}."
        raise OptionError(message, "runtime")
    if options.compute_units and backend not in WITH_DEVICES:
        titles = " and ".join(other.title for other in WITH_DEVICES)
        message = f"Compute units apply to {titles} only, not to {backend.name}."
        raise OptionError(message, "compute_units")
    check_precision(source.manifest, backend, options.precision)
    return backend


def _require_as_built(manifest: Manifest, backend: Backend, options: LoadOptions) -> None:
    built_for = manifest.backend
    built_in = manifest.encoder.precision
    message = f"The bundle {options.model} is built for {built_for.name} in {built_in} only."
    if backend != built_for:
        raise OptionError(message, "runtime")
    if options.precision not in (None, built_in):
        raise OptionError(message, "precision")


def _implied_backend(source: ModelSource, precision: str | None) -> Backend:
    """The last in the registry that is worth using here, or else the last with the precision."""
    manifest = source.manifest
    if source.bundle:
        return manifest.backend
    fitting = [
        backend
        for backend in BACKENDS.values()
        if precision is None or precision in manifest.precisions_on(backend)
    ]
    worthwhile = [backend for backend in fitting if _is_worthwhile(backend, manifest, precision)]
    return (worthwhile or fitting)[-1]


def _is_worthwhile(backend: Backend, manifest: Manifest, precision: str | None) -> bool:
    if backend.missing(manifest.target.min_os):
        return False
    if isinstance(backend, TunedBackend):
        return manifest.precision_on(PORTABLE, precision) in backend.precisions
    return True
