"""A bundle: a manifest, and the folder in which it is built or will be."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from wordspan.backends.base import Backend
from wordspan.bundles import cache, integrity, keys
from wordspan.bundles.checkpoint import for_target
from wordspan.bundles.manifest import Manifest
from wordspan.bundles.source import ModelSource
from wordspan.bundles.vocabulary import read_vocabulary
from wordspan.families.spec import ModelSpec


@dataclass(frozen=True)
class Trial:
    """One self-check, on one device."""

    bundle: str
    failure: str | None = None
    load_s: float = 0.0
    placement: dict[str, float] = field(default_factory=dict)
    """The share of the encoder's work on each kind of processor. Empty when it is unknown."""
    speeds: dict[float, float] = field(default_factory=dict)
    """The encoder's, in times real time, by the seconds that each bucket holds."""
    is_outrun: bool = False
    """It works, and its only failure is that another is faster."""

    @property
    def encoder_s(self) -> float:
        return sum(bucket_s / speed for bucket_s, speed in self.speeds.items())

    @property
    def complaint(self) -> str:
        return f"{self.bundle} failed: {self.failure}"


@dataclass(frozen=True)
class Bundle:
    name: str
    """What it is served as."""
    manifest: Manifest
    folder: Path
    compute_units: str | None = None
    """Overrides the manifest's."""
    trials: tuple[Trial, ...] = ()
    """Its own, and those of the others that were tried, in order."""
    is_cached: bool = False
    """Ours to remove and build again. Otherwise the folder is the user's."""

    @property
    def trial(self) -> Trial:
        own = (trial for trial in self.trials if trial.bundle == str(self))
        return next(own, Trial(str(self)))

    @property
    def fallbacks(self) -> tuple[str, ...]:
        """What was tried before this one, and how each failed."""
        earlier = self.trials[: self.trials.index(self.trial)] if self.trials else ()
        return tuple(trial.complaint for trial in earlier if trial.failure and not trial.is_outrun)

    @property
    def spec(self) -> ModelSpec:
        return self.manifest.spec

    @property
    def languages(self) -> tuple[str, ...]:
        return self.spec.languages

    @property
    def runtime(self) -> str:
        return self.manifest.target.backend

    @property
    def precision(self) -> str:
        return self.manifest.encoder.precision

    @property
    def device(self) -> str:
        return self.compute_units or self.manifest.encoder.compute_units

    def damage(self, *, in_full: bool = False) -> str | None:
        """What is wrong with its files, if anything."""
        if not self.folder.is_dir():
            return "its folder is missing"
        if not self.is_cached and not integrity.has_checksums(self.folder):
            return None  # They are optional, except in the cache.
        return integrity.damage(self.folder, in_full=in_full)

    def read_vocabulary(self) -> list[str]:
        host = self.manifest.artifacts.host
        return read_vocabulary(self.folder / host.tokenizer, host.tokenizer_kind)

    def compiled(self, role: str, label: str, fill: Callable[[Path], None]) -> Path:
        """How a backend keeps what depends on the machine."""
        backend = self.manifest.backend_of(role)
        folder = keys.compiled_entry(label, self.folder, role, backend)
        origin = {"label": label, "bundle": str(self.folder), "role": role, "runtime": backend.name}
        cache.discard_if_damaged(folder, in_full=integrity.was_written_to(folder))
        cache.create_once(folder, fill, origin)
        return folder

    def __str__(self) -> str:
        has_choice = self.compute_units or len(self.manifest.backend.devices) > 1
        device = f" ({self.device})" if has_choice else ""
        return f"{self.name} on {self.runtime}{device} in {self.precision}"


def in_cache(source: ModelSource, name: str, backend: Backend, precision: str) -> Bundle:
    manifest = for_target(source.manifest, backend, precision)
    folder = keys.build_entry(manifest, source.fingerprint())
    return Bundle(name, manifest, folder, is_cached=True)
