"""A bundle loaded into memory, and the jobs that it runs."""

from dataclasses import dataclass

from wordspan.arrays import Floats
from wordspan.audio.energy import is_silent
from wordspan.audio.windows import Window
from wordspan.bundles.prepare import Bundle
from wordspan.bundles.vocabulary import read_vocabulary
from wordspan.errors import ModelError
from wordspan.families.base import Decoded, Parts
from wordspan.options import Options
from wordspan.runtimes import Session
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


class Model:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.manifest = manifest = bundle.manifest
        family = manifest.model_family
        try:
            self._vocabulary = read_vocabulary(bundle.folder / manifest.artifacts.host.tokenizer)
            sessions = _open_sessions(bundle, threads)
        except Exception as error:  # A runtime's errors share no base class.
            reason = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"Can't load {bundle.folder} ({reason}). Delete that folder to have it built again."
            ) from error
        parts = Parts(manifest, family.frontends[manifest.audio.flavor], sessions)
        self._driver = family.drivers[manifest.decode.driver](parts)

    def run(self, job: Job) -> list[WindowResult]:
        """One result for each window."""
        # Models invent words for digital silence, so it is run only when its frames are wanted.
        hop = self.manifest.audio.hop_length
        heard = [w for w in job.windows if job.classes or not is_silent(w.samples, hop)]
        decoded = self._driver.decode([w.samples for w in heard], job.options, job.classes)
        by_window = dict(zip(heard, decoded, strict=True))
        return [self._result(by_window.get(window, Decoded(()))) for window in job.windows]

    def _result(self, decoded: Decoded) -> WindowResult:
        return WindowResult(
            tuple(render(decoded.tokens, self._vocabulary)),
            tagged(decoded.tokens, self._vocabulary, self.manifest.languages),
            decoded.log_probs,
        )


def _open_sessions(bundle: Bundle, threads: int) -> dict[str, Session]:
    from wordspan.runtimes.onnx import OnnxSession  # The server's own process must do without it.

    graphs = bundle.manifest.artifacts.graphs.values()
    return {graph.role: OnnxSession(bundle.folder / graph.package, threads) for graph in graphs}
