"""Transcribes many files at once, on a pool of workers that they share window by window."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wordspan.assembler import Assembler, window_spec
from wordspan.audio.reader import Summary
from wordspan.audio.windows import Window
from wordspan.bundles.manifest import Manifest
from wordspan.bundles.model import Job, WindowResult
from wordspan.bundles.prepare import Bundle, prepare
from wordspan.errors import AudioError, UnknownModelError, WordspanError
from wordspan.options import Options
from wordspan.pool.child import Child, ChildDiedError
from wordspan.pool.hosts import Decoder, Models, Reading
from wordspan.pool.supervisor import FIRST_DELAY_S, LONGEST_DELAY_S, Pool
from wordspan.words.language import identify
from wordspan.words.transcript import Transcript

log = logging.getLogger(__name__)

CORES_PER_DECODER = 8


class Service:
    def __init__(self, bundles: Sequence[Bundle], workers: int, threads: int) -> None:
        self.bundles = {bundle.manifest.name: bundle for bundle in bundles}
        self.workers = Pool(partial(Models, bundles, threads), workers)
        # A reading stays with one decoder, so each is a pool of its own.
        self._decoders = [Pool(Decoder, 1) for _ in range(0, workers * threads, CORES_PER_DECODER)]
        self._next_decoder = itertools.cycle(self._decoders)
        self._step: str | None = "Starting."
        self._build_failure: str | None = None

    @property
    def failure(self) -> str | None:
        """What has gone wrong, while it keeps requests from being served."""
        failures = (pool.failure for pool in (self.workers, *self._decoders))
        return self._build_failure or next(filter(None, failures), None)

    @property
    def waiting_for(self) -> str | None:
        """Why requests can't be served now. `None` when they can."""
        return self.failure or self._step

    def manifest(self, model: str | None) -> Manifest:
        """A served model's manifest. No name means the default."""
        if model and model not in self.bundles:
            served = ", ".join(self.bundles)
            raise UnknownModelError(f"Unknown model {model!r}. This server has: {served}.")
        return self.bundles[model or next(iter(self.bundles))].manifest

    async def run(self) -> None:
        """Build what isn't cached, then keep the children running until cancelled."""
        for bundle in self.bundles.values():
            self._step = f"Downloading and building {bundle.manifest.name}."
            await self._build(bundle)
        self._step = "Loading the models."
        pools = [self.workers, *self._decoders]
        async with asyncio.TaskGroup() as tasks:
            for pool in pools:
                tasks.create_task(pool.run())
            await asyncio.to_thread(identify, "Load the identifier.", ("en", "fr"))
            for pool in pools:
                await pool.started.wait()
            self._step = None
            for name, bundle in self.bundles.items():
                backend, precision = bundle.manifest.target.backend, bundle.manifest.precision
                log.info("Ready: %s on %s in %s", name, backend, precision)

    async def _build(self, bundle: Bundle) -> None:
        """In a child of its own, so that the memory it takes is given back."""
        delay_s = FIRST_DELAY_S
        while not bundle.is_built:
            child = await Child.spawn()
            try:
                await child.adopt(partial(prepare, bundle))
            except WordspanError as error:
                if str(error) != self._build_failure:
                    log.error("%s", error)
                self._build_failure = str(error)
            finally:
                await child.stop()
            if not bundle.is_built:
                await asyncio.sleep(delay_s)
                delay_s = min(2 * delay_s, LONGEST_DELAY_S)
        self._build_failure = None

    async def transcribe(self, path: Path, manifest: Manifest, options: Options) -> Transcript:
        """Keeps one window out for each worker, and decodes the next meanwhile.

        So a long file uses every worker, while another request waits for one window at most.
        """
        reading = Reading(path, window_spec(manifest), options.channels == "split")
        assembler, decoder = Assembler(manifest.name, manifest, options), next(self._next_decoder)
        running: deque[tuple[Window, asyncio.Future[list[WindowResult]]]] = deque()

        async def collect(leave: int) -> None:
            while len(running) > leave:
                window, future = running.popleft()
                assembler.add(window, *await future)

        indices = itertools.count()
        try:
            while not isinstance(item := await _read(decoder, reading, next(indices)), Summary):
                await collect(leave=len(self.workers.workers) - 1)
                job = Job(manifest.name, options, (item,))
                running.append((item, self.workers.submit(Models.run, job)))
            await collect(leave=0)
        finally:
            decoder.submit(Decoder.close, reading)
            for _, future in running:
                future.cancel()
        return await asyncio.to_thread(assembler.finish, item)


async def _read(decoder: Pool, reading: Reading, index: int) -> Window | Summary:
    try:
        return await decoder.submit(Decoder.read, reading, index)
    except ChildDiedError as error:
        raise AudioError("The file crashes the audio decoder; it is probably damaged.") from error
