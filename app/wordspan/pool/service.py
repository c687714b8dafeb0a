"""Transcribes many files at once, on a pool of workers that they share window by window."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import IO

from wordspan.assembler import Assembler, window_spec
from wordspan.audio.reader import Summary
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle, Choice
from wordspan.bundles.model import Job, WindowResult
from wordspan.bundles.prepare import find_prepared, prepare
from wordspan.bundles.source import served_name
from wordspan.child import Child, ChildDiedError, Descriptor
from wordspan.cores import share, usable_cores
from wordspan.errors import AudioError, OptionError, UnknownModelError, WordspanError
from wordspan.options import Options
from wordspan.pool.decoder import Decoder, Item, Reading
from wordspan.pool.models import Models
from wordspan.pool.queue import Attempts, Priority, withdraw
from wordspan.pool.supervisor import Backoff, Pool
from wordspan.settings import Settings
from wordspan.track import Said, Track
from wordspan.words.clock import to_seconds
from wordspan.words.language import identify
from wordspan.words.transcript import Transcript

log = logging.getLogger(__name__)

CORES_PER_DECODER = 8


@dataclass(frozen=True)
class Progress:
    done_s: float
    track: Track
    """The channel that has grown."""


@dataclass(frozen=True)
class Done:
    transcript: Transcript
    said: Sequence[Said]
    """The same words with their tokens, unless the channels were split."""


class Service:
    def __init__(self, settings: Settings) -> None:
        """Refuses a wrong choice at once. Everything slow is left to `run`."""
        choices = [settings.choice(model) for model in settings.model]
        workers, threads = share(usable_cores(), settings.workers, settings.threads)
        self._choices = {served_name(choice.model): choice for choice in choices}
        if len(self._choices) < len(set(choices)):
            raise OptionError("Two of the models would be served under one name.", "model")
        self._found = {name: find_prepared(choice) for name, choice in self._choices.items()}
        self.bundles: list[Bundle] = []
        """Those that have been prepared so far. The first is the default."""
        self.names = tuple(self._choices)
        self.max_duration_s = settings.max_duration_s
        self.audio_s = 0.0
        """How much has been transcribed."""
        models = partial(Models, self.bundles, threads)
        self.workers = Pool(models, workers, settings.hang_s, settings.idle_unload_s)
        # A reading stays with one decoder, so each is a pool of its own.
        self._decoders = [
            Pool(Decoder, 1, settings.hang_s)
            for _ in range(0, workers * threads, CORES_PER_DECODER)
        ]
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
        return self.bundles[self.names.index(self.name(model))]

    def name(self, model: str | None) -> str:
        if model and model not in self.names:
            served = ", ".join(self.names)
            raise UnknownModelError(f"Unknown model {model[:100]!r}. This server has: {served}.")
        return model or self.names[0]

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
        backoff = Backoff()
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
            await backoff.wait()

    def submit(self, job: Job, priority: Priority) -> asyncio.Future[list[WindowResult]]:
        return self.workers.submit(Models.run, job, priority=priority, size=len(job.windows))

    async def transcribe(self, audio: IO[bytes], bundle: Bundle, options: Options) -> Done:
        async with aclosing(self.follow(audio, bundle, options)) as steps:
            while isinstance(step := await anext(steps), Progress):
                pass
        return step

    async def follow(
        self, audio: IO[bytes], bundle: Bundle, options: Options
    ) -> AsyncGenerator[Progress | Done]:
        """A step after each window, and at last the transcript."""
        assembler = Assembler(bundle.name, bundle.manifest, options)
        async with aclosing(self.hear(audio, bundle, options)) as heard:
            while not isinstance(item := await anext(heard), Summary):
                window, result = item
                await asyncio.to_thread(assembler.add, window, result)
                done_s = window.end / bundle.manifest.audio.sample_rate
                yield Progress(done_s, assembler.track(window.channel))
        yield Done(await asyncio.to_thread(assembler.finish, item), assembler.track().words)

    async def hear(
        self, audio: IO[bytes], bundle: Bundle, options: Options, classes: tuple[int, ...] = ()
    ) -> AsyncGenerator[tuple[Window, WindowResult] | Summary]:
        """Each window with its result, in order, and at last the summary.

        One job is out for each worker, and the next is decoded meanwhile. So a long file uses
        every worker, while another request waits for one job at most.
        """
        running: deque[tuple[Job, asyncio.Future[list[WindowResult]]]] = deque()
        limit = len(self.workers.workers)
        try:
            async with aclosing(self._batches(audio, bundle, options)) as batches:
                while not isinstance(batch := await anext(batches), Summary):
                    if len(running) == limit:
                        await running[0][1]
                    job = Job(bundle.name, options, batch, classes)
                    running.append((job, self.submit(job, Priority.FILE)))
                    if len(running) > limit:
                        for heard in await _collect(*running.popleft()):
                            yield heard
            while running:
                for heard in await _collect(*running.popleft()):
                    yield heard
        finally:
            for _, future in running:
                withdraw(future)
        self.audio_s += to_seconds(batch.samples, batch.sample_rate)
        yield batch

    async def _batches(
        self, audio: IO[bytes], bundle: Bundle, options: Options
    ) -> AsyncGenerator[tuple[Window, ...] | Summary]:
        manifest, decoder = bundle.manifest, next(self._next_decoder)
        reading = Reading(window_spec(manifest), options.channels == "split", self.max_duration_s)
        batch: tuple[Window, ...] = ()
        first = 0
        try:
            while True:
                index, item = await _read(decoder, reading, audio, first)
                if isinstance(item, Summary):
                    break
                first, batch = index + 1, (*batch, item)
                if len(batch) == manifest.lanes:
                    yield batch
                    batch = ()
        finally:
            decoder.submit(Decoder.close, reading).add_done_callback(withdraw)
        if batch:
            yield batch
        yield item


async def _collect(
    job: Job, results: Awaitable[list[WindowResult]]
) -> Iterable[tuple[Window, WindowResult]]:
    return zip(job.windows, await results, strict=True)


async def _read(decoder: Pool, reading: Reading, audio: IO[bytes], first: int) -> Item:
    """A new decoder takes turns to skip ahead, and only then meets what killed the last one."""
    file, attempts = Descriptor(audio.fileno()), Attempts()
    try:
        while True:
            if item := await decoder.submit(Decoder.read, reading, file, first, attempts=attempts):
                return item
    except ChildDiedError as error:
        message = "The file crashes or hangs the audio decoder; it is probably damaged."
        raise AudioError(message) from error
