"""What the self-checks found, kept in the cache so that later starts need none."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wordspan.backends.machine import machine_key
from wordspan.bundles import cache, integrity
from wordspan.bundles.bundle import Bundle, Trial
from wordspan.bundles.keys import installed_version
from wordspan.bundles.source import ModelSource
from wordspan.loading.candidates import LoadOptions, must_race


@dataclass(frozen=True)
class Record:
    folder: str
    """Of the bundle that was chosen. Pruning removes the record once that is gone."""
    stamp: str
    """Of the folder, when it was last read in full."""
    trials: tuple[Trial, ...]


def read_record(
    source: ModelSource, bundles: Sequence[Bundle], options: LoadOptions
) -> Record | None:
    try:
        return msgspec.json.decode(_path(source, bundles, options).read_bytes(), type=Record)
    except (OSError, msgspec.DecodeError):
        return None


def write_record(
    source: ModelSource, bundles: Sequence[Bundle], options: LoadOptions, chosen: Bundle
) -> None:
    record = Record(str(chosen.folder), integrity.stamp(chosen.folder), chosen.trials)
    cache.write_note(_path(source, bundles, options), msgspec.json.encode(record).decode())


def _path(source: ModelSource, bundles: Sequence[Bundle], options: LoadOptions) -> Path:
    """A new OS, processor or runtime is checked afresh."""
    manifest = json.dumps(source.manifest.fields())
    tried = (_describe(bundle, options) for bundle in bundles)
    return cache.entry("checked", *tried, machine_key(), manifest, source.fingerprint())


def _describe(bundle: Bundle, options: LoadOptions) -> str:
    """A race that was lost says nothing to one who names the runtime."""
    runtime_version = installed_version(bundle.manifest.backend.distribution)
    is_raced = must_race(bundle, options)
    return f"{bundle} {bundle.compute_units} {bundle.folder} {runtime_version} {is_raced}"
