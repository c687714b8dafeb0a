"""What a front tells the engine about a stream."""

from dataclasses import dataclass

from wordspan.audio.pcm import PcmFormat
from wordspan.bundles.bundle import Bundle
from wordspan.live.turns import Detection
from wordspan.options import Options


@dataclass(frozen=True)
class Setup:
    bundle: Bundle
    options: Options
    pcm: PcmFormat
    detection: Detection | None
    """With none, a turn lasts until the sender commits it."""
    partials: bool = True
