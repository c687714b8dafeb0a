"""Whisper: a Transformer encoder that always sees 30 s, and a decoder that is prompted."""

from wordspan.families.base import Family
from wordspan.families.whisper.driver import WhisperDriver
from wordspan.families.whisper.network import EMBEDDING, encoder, step
from wordspan.families.whisper.spec import WhisperSpec, describe

WHISPER = Family(
    WhisperSpec,
    describe,
    {"encoder": encoder, "step": step},
    WhisperDriver,
    embedding=EMBEDDING,
    # Its caches are up to 300 MB. The portable runtime reads them in place; the others copy.
    portable=("step",),
    frontend_file="preprocessor_config.json",
    generation_file="generation_config.json",
    tokenizer_kind="byte_level",
)
