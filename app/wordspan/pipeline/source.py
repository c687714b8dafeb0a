"""Where a runner's windows come from: a recording that is decoded here, or in a child."""

from collections.abc import AsyncGenerator
from typing import Protocol

from wordspan.audio.reader import AudioInfo, WindowReader
from wordspan.audio.source import AudioInput, open_recording
from wordspan.audio.windows import Window, WindowSpec
from wordspan.options import Options


class Source(Protocol):
    """A recording, to be decoded once."""

    info: AudioInfo
    """Set once the last window has been read."""
    expected_s: float | None
    """What the header claims. Set with the first window."""
    sample_rate: int
    """The recording's own. Set with the first window."""

    def windows(self, spec: WindowSpec, options: Options) -> AsyncGenerator[Window]: ...


class LocalSource:
    info: AudioInfo
    expected_s: float | None = None
    sample_rate: int

    def __init__(self, audio: AudioInput, sample_rate: int | None = None) -> None:
        self._audio, self._sample_rate = audio, sample_rate

    async def windows(self, spec: WindowSpec, options: Options) -> AsyncGenerator[Window]:
        split = options.channels == "split"
        with open_recording(self._audio, self._sample_rate, options.track) as recording:
            self.expected_s, self.sample_rate = recording.expected_s, recording.sample_rate
            for window in (reader := WindowReader(recording, spec, split=split, part=options.part)):
                yield window
            self.info = reader.info
