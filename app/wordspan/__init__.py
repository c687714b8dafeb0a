"""Local speech-to-text: every word, with the samples in which it was said and a confidence.

The names below are the public interface. Every submodule is internal.
"""

from wordspan.errors import AudioError, ModelError, OptionError, WordspanError
from wordspan.pipeline.transcriber import Transcriber, load
from wordspan.words.records import Segment, Word
from wordspan.words.transcript import Transcript

__version__ = "0.1.0"

__all__ = [
    "AudioError",
    "ModelError",
    "OptionError",
    "Segment",
    "Transcriber",
    "Transcript",
    "Word",
    "WordspanError",
    "load",
]
