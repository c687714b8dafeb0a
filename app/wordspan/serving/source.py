"""Uploads as a runner's sources. FFmpeg runs in a child, which many recordings share."""

from collections.abc import AsyncGenerator
from typing import IO

from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window, WindowSpec
from wordspan.errors import AudioError
from wordspan.options import Options
from wordspan.pipeline.executor import cancel_quietly
from wordspan.processes.isolation import ChildDiedError, Descriptor
from wordspan.serving.decoder import HANGS, DecodeRequest, MediaDecoder
from wordspan.serving.queue import Attempts
from wordspan.serving.supervisor import Pool


class PoolSource:
    info: AudioInfo
    expected_s: float | None = None
    sample_rate: int

    def __init__(self, file: IO[bytes], decoder: Pool, max_duration_s: float) -> None:
        self._file, self._decoder, self._max_duration_s = file, decoder, max_duration_s

    async def windows(self, spec: WindowSpec, options: Options) -> AsyncGenerator[Window]:
        split, file = options.channels == "split", self._file.fileno()
        request = DecodeRequest(spec, split, options.track, options.part, self._max_duration_s)
        # A new decoder takes several slices to skip ahead to what killed the last one.
        first, attempts = 0, Attempts()
        try:
            while True:
                args = request, Descriptor(file), first
                step = await self._decoder.submit(MediaDecoder.read, *args, attempts=attempts)
                if step.info:
                    self.info = step.info
                    return
                if step.window:
                    first, attempts = step.index + 1, Attempts()
                    self.expected_s, self.sample_rate = step.expected_s, step.sample_rate
                    yield step.window
        except ChildDiedError as error:
            raise AudioError(HANGS) from error
        finally:
            self._decoder.submit(MediaDecoder.close, request).add_done_callback(cancel_quietly)
