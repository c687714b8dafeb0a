"""Where a runner's windows come from: a recording that is decoded here, or in a child."""

from collections import deque
from collections.abc import AsyncGenerator
from typing import Protocol

from wordspan.audio.reader import AudioInfo, WindowReader
from wordspan.audio.source import AudioInput, open_recording
from wordspan.audio.windows import Window, WindowSpec
from wordspan.options import Options


class Source(Protocol):
    """A recording, to be decoded once."""

    @property
    def info(self) -> AudioInfo:
        """Set once the last window has been read."""

    @property
    def expected_s(self) -> float | None:
        """What the header claims. Set with the first window."""

    @property
    def sample_rate(self) -> int:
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


class ReadAhead:
    """A source whose first windows can be decoded before anything else is begun."""

    def __init__(self, source: Source, spec: WindowSpec, options: Options) -> None:
        self._source, self._rest = source, source.windows(spec, options)
        self._read = deque[Window]()

    async def ends_before(self, samples: int) -> bool:
        """Counted at the windows' rate, from the first one's start."""
        async for window in self._rest:
            self._read.append(window)
            if window.end - self._read[0].start >= samples:
                return False
        return True

    async def windows(self, spec: WindowSpec, options: Options) -> AsyncGenerator[Window]:
        while self._read:
            yield self._read.popleft()
        async for window in self._rest:
            yield window

    async def aclose(self) -> None:
        await self._rest.aclose()

    @property
    def info(self) -> AudioInfo:
        return self._source.info

    @property
    def expected_s(self) -> float | None:
        return self._source.expected_s

    @property
    def sample_rate(self) -> int:
        return self._source.sample_rate
