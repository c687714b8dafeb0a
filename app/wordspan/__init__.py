"""Local speech-to-text: every word, with the samples in which it was said and a confidence.

The names below are the public interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from wordspan.errors import AudioError, ModelError, OptionError, WordspanError

if TYPE_CHECKING:
    from wordspan.editing.functions import edit, silence
    from wordspan.formats.transcript import Transcript
    from wordspan.pipeline.transcriber import Transcriber, load
    from wordspan.words.records import Segment, WarningDetail, Word

__version__ = "0.1.0"

__all__ = [
    "AudioError",
    "ModelError",
    "OptionError",
    "Segment",
    "Transcriber",
    "Transcript",
    "WarningDetail",
    "Word",
    "WordspanError",
    "edit",
    "load",
    "silence",
]

# Imported on first use, as a server's child processes each need only a part of the package.
_HOMES = {
    "Segment": "words.records",
    "Transcriber": "pipeline.transcriber",
    "Transcript": "formats.transcript",
    "WarningDetail": "words.records",
    "Word": "words.records",
    "edit": "editing.functions",
    "load": "pipeline.transcriber",
    "silence": "editing.functions",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
