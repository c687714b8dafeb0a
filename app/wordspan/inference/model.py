"""A bundle loaded into memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.backends.base import PackingSession, PredictionError, Session, reason
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.cache import CacheError, Lease
from wordspan.bundles.released import open_session
from wordspan.errors import ModelError
from wordspan.families.base import Hypothesis, Identifier, Resources
from wordspan.families.spec import ModelSpec
from wordspan.inference.packing import Packer
from wordspan.inference.review import review
from wordspan.keywords.respelling import respell
from wordspan.keywords.tree import keyword_tree
from wordspan.options import Options
from wordspan.words.tokens import render, tagged
from wordspan.words.unspaced import as_words


class Model:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.bundle, self.spec, self.threads = bundle, bundle.spec, threads
        self._leases = [Lease(bundle.folder)]
        try:
            self.resources = self._load(threads)
        except CacheError:
            raise
        except Exception as error:  # A runtime's errors share no base class.
            raise ModelError(f"Can't load {bundle.folder}: {reason(error)}") from error
        self._driver = bundle.manifest.model_family.driver(self.resources)

    def recognize(
        self, windows: Sequence[Window], options: Options, classes: Sequence[int] = ()
    ) -> list[Hypothesis]:
        """A hypothesis for each window, with its tokens rendered."""

        def reviewed(window: Window, first: Hypothesis) -> Hypothesis:
            found = first.language if self.spec.traits.finds_language else None
            told = options.model_copy(update={"language": found}) if found else options
            return review(
                window, first, lambda clip: self._decode([clip], told, classes)[0], self.spec
            )

        if classes:  # The text is known, and with it the punctuation.
            windows = [replace(window, lookahead=window.lookahead[:0]) for window in windows]
        firsts = self._decode([window.with_context for window in windows], options, classes)
        return list(map(reviewed, windows, firsts))

    def draft(self, windows: Sequence[Window], options: Options) -> list[Hypothesis]:
        """One pass with no review, for words that will soon be replaced."""
        return self._decode([window.samples for window in windows], options, ())

    def identify(self, window: Window) -> dict[str, float]:
        """Each language's log probability, for a model that finds it. Empty without speech."""
        assert isinstance(self._driver, Identifier)
        return self._driver.identify(window.samples)

    def _decode(
        self, clips: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        try:
            hypotheses = self._driver.decode(clips, options, classes)
        except PredictionError as error:
            error.bundle = str(self.bundle)
            raise
        return [self._rendered(hypothesis, options) for hypothesis in hypotheses]

    def _rendered(self, hypothesis: Hypothesis, options: Options) -> Hypothesis:
        vocabulary = self.resources.vocabulary
        language = hypothesis.language or tagged(hypothesis.tokens, vocabulary, self.spec.languages)
        tokens = as_words(list(render(hypothesis.tokens, vocabulary)), hypothesis.language)
        if keywords := keyword_tree(options.keywords, options.written_language):
            tokens = respell(tokens, keywords)
        return replace(
            hypothesis, tokens=tokens, language=language, is_cased=self.resources.is_cased
        )

    def _load(self, threads: int) -> Resources[ModelSpec]:
        bundle, manifest = self.bundle, self.bundle.manifest
        sessions = {
            role: open_session(manifest, role, graph, threads, partial(self._compiled, role))
            for role, graph in manifest.graphs(bundle.folder, bundle.compute_units).items()
        }
        for role, session in sessions.items():
            if isinstance(session, PackingSession):
                sessions[role] = cast(Session, Packer(session, bundle.spec.subsampling))
        return Resources(bundle.spec, sessions, bundle.read_vocabulary(), _read_embedding(bundle))

    def _compiled(self, role: str, label: str, fill: Callable[[Path], None]) -> Path:
        folder = self.bundle.compiled(role, label, fill)
        self._leases.append(Lease(folder))
        return folder


def _read_embedding(bundle: Bundle) -> NDArray[np.float16] | None:
    """Mapped, so that workers share it, and only the rows that are used take memory."""
    if not (name := bundle.manifest.artifacts.host.embed):
        return None
    rows, width = bundle.spec.arch.vocab, bundle.manifest.model_family.embedding_width(bundle.spec)
    if (bundle.folder / name).stat().st_size != 2 * rows * width:
        raise ModelError(f"artifacts.host.embed: {name} is not {rows} × {width} values")
    return np.asarray(np.memmap(bundle.folder / name, "<f2", "r", shape=(rows, width)))
