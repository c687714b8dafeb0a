"""A bundle loaded into memory, and the jobs that it runs."""

from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.manifest import GraphEntry
from wordspan.bundles.vocabulary import read_vocabulary
from wordspan.cache import CacheError
from wordspan.errors import ModelError
from wordspan.families.base import Decoded, Parts
from wordspan.logs import import_coremltools
from wordspan.options import Options
from wordspan.runtimes import Session
from wordspan.words.keywords.respelling import respell
from wordspan.words.keywords.tree import keyword_tree
from wordspan.words.language import tagged
from wordspan.words.tokens import Token, render


@dataclass(frozen=True)
class Job:
    """The unit of work: usually one window."""

    model: str
    options: Options
    windows: tuple[Window, ...]
    classes: tuple[int, ...] = ()
    """Ids whose log probabilities are wanted for each frame. All would be 2.9 GB an hour."""


@dataclass(frozen=True, eq=False)
class WindowResult:
    tokens: tuple[Token, ...]
    language: str | None
    """What the model itself tagged the window as."""
    log_probs: Floats | None
    """`[frames, classes]`, when the job named classes."""
    warnings: tuple[str, ...] = ()


class Model:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.bundle, self.name, self.manifest = bundle, bundle.name, bundle.manifest
        manifest, family = bundle.manifest, bundle.manifest.model_family
        graphs = manifest.artifacts.graphs.values()
        try:
            self._vocabulary = read_vocabulary(bundle.folder / manifest.artifacts.host.tokenizer)
            sessions = {graph.role: _open_session(bundle, graph, threads) for graph in graphs}
            embedding = _read_embedding(bundle)
        except CacheError:
            raise
        except Exception as error:  # A runtime's errors share no base class.
            reason = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"Can't load {bundle.folder} ({reason}). Delete that folder and build it again."
            ) from error
        self.buckets = sessions["encoder"].buckets
        self.parts = Parts(
            manifest, family.frontends[manifest.audio.flavor], sessions, self._vocabulary, embedding
        )
        self._driver = family.drivers[manifest.decode.driver](self.parts)

    def run(self, job: Job) -> list[WindowResult]:
        """One result for each window."""
        decoded = self._driver.decode([w.samples for w in job.windows], job.options, job.classes)
        return [self._result(window, job.options) for window in decoded]

    def _result(self, decoded: Decoded, options: Options) -> WindowResult:
        tokens = list(render(decoded.tokens, self._vocabulary))
        keywords = keyword_tree(options.keywords, options.language)
        return WindowResult(
            tuple(respell(tokens, keywords) if keywords else tokens),
            tagged(decoded.tokens, self._vocabulary, self.manifest.languages),
            decoded.log_probs,
            decoded.warnings,
        )


def _open_session(bundle: Bundle, graph: GraphEntry, threads: int) -> Session:
    """A runtime is imported only here, because the server's own process must do without it."""
    package = bundle.folder / graph.package
    if bundle.runtime == "onnx":
        from wordspan.runtimes.onnx import OnnxSession

        return OnnxSession(package, threads)
    import_coremltools()
    from wordspan.runtimes.coreml import CoreMLSession

    units, buckets = bundle.compute_units or graph.compute_units, bundle.manifest.buckets_of(graph)
    return CoreMLSession(package, str(graph.compiled), units, buckets)


def _read_embedding(bundle: Bundle) -> Floats | None:
    name, arch = bundle.manifest.artifacts.host.embed, bundle.manifest.arch
    if name is None:
        return None
    table = np.fromfile(bundle.folder / name, "<f2")
    if table.size != arch.vocab * arch.decoder_hidden:
        raise ModelError(f"artifacts.host.embed: {name} is not vocab × decoder_hidden values")
    return table.astype(np.float32).reshape(arch.vocab, -1)
