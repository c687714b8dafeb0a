"""The model families, a folder each, and beside them the layers and the decoder that they share."""

from typing import Any

from wordspan.families.base import Family
from wordspan.families.cohere import COHERE
from wordspan.families.granite import GRANITE
from wordspan.families.parakeet import PARAKEET
from wordspan.families.whisper import WHISPER

FAMILIES: dict[str, Family[Any]] = {
    "granite_speech5_ctc": GRANITE,
    "parakeet_tdt": PARAKEET,
    "cohere_asr": COHERE,
    "whisper": WHISPER,
}
"""By the `model_type` of a checkpoint's configuration."""
