"""The pipeline, run in the caller's own process."""

from collections.abc import Callable

from wordspan.assembler import Assembler, window_spec
from wordspan.audio.reader import Summary, read_windows
from wordspan.audio.source import Source, open_recording
from wordspan.bundles.catalogue import DEFAULT_MODEL
from wordspan.bundles.model import Job, Model
from wordspan.bundles.prepare import plan, prepare
from wordspan.cores import usable_cores
from wordspan.errors import OptionError
from wordspan.options import Channels, Spans, parse_options
from wordspan.words.transcript import Transcript


class Transcriber:
    """A model held in memory. Get one from `wordspan.load`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def transcribe(
        self,
        audio: Source,
        *,
        sample_rate: int | None = None,
        language: str | None = None,
        spans: Spans = "refined",
        channels: Channels = "mix",
        progress: Callable[[float, float | None], None] | None = None,
    ) -> Transcript:
        """Transcribe a path, bytes, a binary file, or an array with its `sample_rate`.

        `progress` is called after each window with the seconds done, and the seconds that the
        file's header claims, if it does. Raises `AudioError` or `OptionError`.
        """
        manifest = self._model.manifest
        options = parse_options(manifest.languages, language, spans, channels)
        assembler, spec = Assembler(manifest.name, manifest, options), window_spec(manifest)
        with open_recording(audio, sample_rate) as recording:
            items = read_windows(recording, spec, split=options.channels == "split")
            while not isinstance(item := next(items), Summary):
                assembler.add(item, *self._model.run(Job(manifest.name, options, (item,))))
                if progress:
                    done_s = (item.start + len(item.samples)) / spec.sample_rate
                    progress(done_s, recording.expected_s)
        return assembler.finish(item)


def load(
    model: str = DEFAULT_MODEL,
    *,
    runtime: str = "auto",
    precision: str | None = None,
    threads: int | None = None,
) -> Transcriber:
    """Load a model, downloading and building it first if it isn't cached.

    Raises `OptionError` for a wrong argument, and `ModelError` if the model can't be had.
    """
    if threads is not None and threads < 1:
        raise OptionError(f"threads must be at least 1, not {threads}.", "threads")
    return Transcriber(Model(prepare(plan(model, runtime, precision)), threads or usable_cores()))
