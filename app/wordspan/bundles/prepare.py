"""From a user's choice to a bundle that is built, and has been seen to work on this machine."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from wordspan import cache
from wordspan.bundles.bundle import Bundle, Choice, candidates
from wordspan.bundles.check import self_check
from wordspan.bundles.source import Source, locate, locate_offline
from wordspan.child import run_isolated
from wordspan.errors import ModelError, WordspanError
from wordspan.runtimes.machine import machine_key

log = logging.getLogger(__name__)


def find_prepared(choice: Choice) -> Bundle | None:
    """What `prepare` would return, if that takes no work. Refuses a wrong choice, offline."""
    source = locate_offline(choice.model)
    if source is None:
        return None
    ladder = candidates(source, choice)
    with suppress(OSError, ValueError, IndexError):
        fallbacks = tuple(json.loads(_verdict_path(source, ladder).read_bytes()))
        if ladder[len(fallbacks)].folder.is_dir():
            return replace(ladder[len(fallbacks)], fallbacks=fallbacks)
    return None


def prepare(choice: Choice, *, check_again: bool = False) -> Bundle:
    """Download, build and try each candidate in turn, and remember the first that works."""
    if not check_again and (bundle := find_prepared(choice)):
        return bundle
    source = locate(choice.model)
    ladder, fallbacks = candidates(source, choice), list[str]()
    unbuilt: set[Path] = set()
    for bundle in ladder:
        if bundle.folder in unbuilt:
            continue
        # A download that fails would fail for every candidate, so it ends the search.
        checkpoint = None if bundle.folder.is_dir() else source.fetch(choice.model)
        try:
            _try(bundle, checkpoint)
        except cache.CacheError:
            raise
        except WordspanError as error:
            fallbacks.append(f"{bundle} failed: {error}")
            if not bundle.folder.is_dir():
                unbuilt.add(bundle.folder)
            if bundle is not ladder[-1]:
                log.warning("%s `wordspan verify` tries it again.", fallbacks[-1])
        else:
            # A build may fail for want of memory, which is no verdict. A cache may be read-only.
            if not unbuilt:
                with suppress(OSError):
                    cache.write_file(_verdict_path(source, ladder), json.dumps(fallbacks))
            return replace(bundle, fallbacks=tuple(fallbacks))
    raise ModelError(fallbacks[-1])


def _try(bundle: Bundle, checkpoint: Path | None) -> None:
    """Each step in a process of its own: a build takes gigabytes, and a prediction may abort."""
    if checkpoint:
        run_isolated(partial(_build, bundle, checkpoint))
    log.info("Checking %s", bundle)
    run_isolated(partial(self_check, bundle))


def _build(bundle: Bundle, checkpoint: Path) -> None:
    from wordspan.bundles.build import build  # Slow to import, and rarely needed.

    def fill(folder: Path) -> None:
        log.info("Building %s", bundle)
        build(bundle.manifest, checkpoint, folder)

    cache.create_once(bundle.folder, fill)


def _verdict_path(source: Source, ladder: Sequence[Bundle]) -> Path:
    """A new OS, processor or runtime is checked afresh."""
    rungs = [f"{bundle.folder} {bundle.device}" for bundle in ladder]
    machine = machine_key(), version("onnxruntime")
    manifest = source.manifest.model_dump_json()
    return cache.entry("checked", *rungs, *machine, manifest, source.fingerprint())
