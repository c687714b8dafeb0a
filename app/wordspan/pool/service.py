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
from wordspan.bundles.bundle import Bundle, Choice
from wordspan.bundles.model import Job, WindowResult
from wordspan.bundles.prepare import find_prepared, prepare
from wordspan.bundles.source import served_name
from wordspan.child import Child, ChildDiedError
from wordspan.errors import AudioError, OptionError, UnknownModelError, WordspanError
from wordspan.options import Options
from wordspan.pool.hosts import Decoder, Models, Reading
from wordspan.pool.supervisor import FIRST_DELAY_S, LONGEST_DELAY_S, Pool
from wordspan.words.language import identify
from wordspan.words.transcript import Transcript

log = logging.getLogger(__name__)

CORES_PER_DECODER = 8


class Service:
    def __init__(self, choices: Sequence[Choice], workers: int, threads: int) -> None:
        """Refuses a wrong choice at once. Everything slow is left to `run`."""
        self._choices = {served_name(choice.model): choice for choice in choices}
        if len(self._choices) < len(set(choices)):
            raise OptionError("Two of the models would be served under one name.", "model")
        self._found = {name: find_prepared(choice) for name, choice in self._choices.items()}
        self.bundles: list[Bundle] = []
        """Those that have been prepared so far. The first is the default."""
        self.workers = Pool(partial(Models, self.bundles, threads), workers)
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

    def bundle(self, model: str | None) -> Bundle:
        """A served model. No name means the default."""
        for bundle in self.bundles:
            if not model or model == bundle.name:
                return bundle
        served = ", ".join(self._choices)
        raise UnknownModelError(f"Unknown model {model!r}. This server has: {served}.")

    async def run(self) -> None:
        """Prepare what isn't cached, then keep the children running until cancelled."""
        for name, choice in self._choices.items():
            self._step = f"Downloading, building and checking {name}."
            self.bundles.append(self._found[name] or await self._prepare(choice))
        self._step = "Loading the models."
        pools = [self.workers, *self._decoders]
        async with asyncio.TaskGroup() as tasks:
            for pool in pools:
                tasks.create_task(pool.run())
            await asyncio.to_thread(identify, "Load the identifier.", ("en", "fr"))
            for pool in pools:
                await pool.started.wait()
            self._step = None
            for bundle in self.bundles:
                if bundle.fallbacks:
                    log.warning("Using a fallback, since %s", bundle.fallbacks[0])
                log.info("Ready: %s", bundle)

    async def _prepare(self, choice: Choice) -> Bundle:
        """In a child, which can be stopped in mid-download. A failure is tried again."""
        delay_s = FIRST_DELAY_S
        while True:
            child = await Child.spawn()
            try:
                bundle = await child.run(partial(prepare, choice))
                self._build_failure = None
                return bundle
            except WordspanError as error:
                if str(error) != self._build_failure:
                    log.error("%s", error)
                self._build_failure = str(error)
            finally:
                await child.stop()
            await asyncio.sleep(delay_s)
            delay_s = min(2 * delay_s, LONGEST_DELAY_S)

    async def transcribe(self, path: Path, bundle: Bundle, options: Options) -> Transcript:
        """Keeps one window out for each worker, and decodes the next meanwhile.

        So a long file uses every worker, while another request waits for one window at most.
        """
        reading = Reading(path, window_spec(bundle.manifest), options.channels == "split")
        assembler = Assembler(bundle.name, bundle.manifest, options)
        decoder = next(self._next_decoder)
        running: deque[tuple[Window, asyncio.Future[list[WindowResult]]]] = deque()

        async def collect() -> None:
            window, future = running.popleft()
            await asyncio.to_thread(assembler.add, window, *await future)

        indices, limit = itertools.count(), len(self.workers.workers)
        try:
            while not isinstance(item := await _read(decoder, reading, next(indices)), Summary):
                if not len(item.samples):
                    continue
                if len(running) == limit:
                    await asyncio.wait([running[0][1]])
                job = Job(bundle.name, options, (item,))
                running.append((item, self.workers.submit(Models.run, job)))
                if len(running) > limit:
                    await collect()
            while running:
                await collect()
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
