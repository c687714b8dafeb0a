"""The served models, and the children that run the pipeline for many requests at once."""

import asyncio
import errno
import itertools
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from wordspan.backends.base import PredictionError
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.cache import Lease
from wordspan.bundles.source import served_name
from wordspan.bundles.speaker_models import check_folder
from wordspan.errors import OptionError, WordspanError
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.prepare import (
    find_prepared,
    load_intact,
    noting_fallback,
    prepare,
    prepare_another,
)
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.alignment_sink import check_can_align
from wordspan.pipeline.cores import CorePlan, plan_cores
from wordspan.pipeline.detection import Detection, language_at_start, language_throughout
from wordspan.pipeline.executor import Executor
from wordspan.pipeline.language import require_language
from wordspan.pipeline.live.sink import StreamConfig
from wordspan.pipeline.live.stream import LiveStream
from wordspan.pipeline.remembering import FirstWindows, RememberingExecutor
from wordspan.pipeline.result import Progress, Result
from wordspan.pipeline.runner import Report, Runner, ignore, window_spec
from wordspan.pipeline.speakers import enrol, require_pairs
from wordspan.processes.child import call_in_child
from wordspan.processes.isolation import Descriptor
from wordspan.processes.offload import Offloader
from wordspan.serving import choice, offloaded
from wordspan.serving.decoder import MediaDecoder
from wordspan.serving.detector import DetectorPool
from wordspan.serving.executor import PoolExecutor
from wordspan.serving.offloaded import Silencing
from wordspan.serving.source import PoolSource
from wordspan.serving.supervisor import Backoff, Pool
from wordspan.settings import Settings
from wordspan.text.language import identify

log = logging.getLogger(__name__)

CORES_PER_DECODER = 8
READY_POLL_S = 0.05


@dataclass(frozen=True)
class RecordingRequest:
    file: IO[bytes]
    bundle: Bundle
    options: Options
    references: Sequence[IO[bytes]] = ()
    """A clip for each known speaker's name."""
    executor: Executor | None = None
    """In place of the service's own."""
    names_model: bool = True
    """Otherwise another model answers, if this one lacks the language that is spoken."""


class Service:
    def __init__(self, settings: Settings) -> None:
        """Refuses wrong settings at once. Everything slow is left to `run`."""
        shared = settings.runtime, settings.precision, settings.compute_units
        wanted = [LoadOptions(model, *shared, check_s=settings.check_s) for model in settings.model]
        plan = plan_cores(wanted, settings.workers, settings.threads)
        self._wanted = {served_name(options.model): options for options in wanted}
        if len(self._wanted) < len(set(wanted)):
            raise OptionError("Two of the models would be served under one name.", "model")
        self._found = {name: find_prepared(options) for name, options in self._wanted.items()}
        self.bundles: list[Bundle] = []
        """Those that have been prepared so far. The first is the default."""
        self.names = tuple(self._wanted)
        self.audio_s = 0.0
        """How much has been transcribed."""
        models = partial(load_intact, [*self._wanted.values()], self.bundles, time.time())
        limits = settings.hang_s, settings.idle_unload_s, settings.check_s * len(wanted)
        self.workers = Pool(models, plan, *limits, self._change_device)
        speaker_model = check_folder(settings.speaker_model)
        self._leases, self._changing = list[Lease](), asyncio.Lock()
        self._offloader = Offloader(offloaded.warm_up)
        self.offload = self._offloader.call
        """Call a function that a client can make long, in a child that ends with its request."""
        self.executor = PoolExecutor(self.workers, self.bundles, self._offloader, speaker_model)
        # A recording stays with one decoder, so each is a pool of its own.
        self._decoders = [
            Pool(partial(MediaDecoder, settings.hang_s), CorePlan(1, 1, 1), settings.hang_s)
            for _ in range(0, plan.cores, CORES_PER_DECODER)
        ]
        self._next_decoder = itertools.cycle(self._decoders)
        self._detectors = DetectorPool(settings.hang_s)
        self._silencers = asyncio.Semaphore(plan.cores)
        self._max_duration_s = settings.max_duration_s
        self._step: str | None = "Starting."
        self._build_failure: str | None = None

    async def transcribe(
        self, request: RecordingRequest, report: Report[Progress] = ignore
    ) -> Result:
        if self._must_listen(request):
            request = await self._with_language(request)
        result = await self._runner(request).transcribe(self.source(request.file), report)
        self._count(result.audio.part_s)
        return result

    async def align(self, request: RecordingRequest, text: str, report: Report[Progress]) -> Result:
        result = await self._runner(request).align(self.source(request.file), text, report)
        self._count(result.audio.part_s)
        return result

    async def silence(self, task: Silencing, audio: IO[bytes], out: IO[bytes]) -> Sequence[int]:
        """Each takes a child, so only a few run at once. Returns the count of each phrase."""
        files = Descriptor(audio.fileno()), Descriptor(out.fileno())
        async with self._silencers:
            counts = await call_in_child(task, self._max_duration_s, *files)
        if counts is None:
            raise OSError(errno.ENOSPC, "The disk is full.")
        return counts

    async def with_known_voices(
        self, config: StreamConfig, names: Sequence[str], clips: Sequence[IO[bytes]]
    ) -> StreamConfig:
        options = Options.parse(dict(config.options) | {"known_speaker_names": names})
        spec, sources = window_spec(config.bundle.spec), list(map(self.source, clips))
        known = await enrol(self.executor, spec, options.known_speaker_names, sources)
        return replace(config, options=options, known_voices=known)

    def open_stream(self, config: StreamConfig) -> LiveStream:
        detector = self._detectors.open()
        return LiveStream(self.executor, detector, config, self._max_duration_s, self._count)

    async def detect_language(self, file: IO[bytes]) -> Detection:
        if not (listener := choice.listener(self.bundles)):
            message = f"No served model can tell a language. Add --model {DEFAULT_MODEL}."
            raise OptionError(message, "model")
        runner = Runner(self.executor, listener, Options())
        return await language_throughout(runner, self.source(file))

    async def check(self, request: RecordingRequest, text: str | None) -> None:
        """Refuses now what `transcribe`, or with a text `align`, would before it read any audio."""
        bundle, options = request.bundle, request.options
        require_pairs(options.known_speaker_names, request.references)
        if text is not None:
            check_can_align(bundle.name, bundle.spec, options)
            await self.offload(partial(offloaded.check_text, text, options))
        else:
            options.require_no_text()
        if not self._must_listen(request):
            require_language(bundle.spec, options)

    def _must_listen(self, request: RecordingRequest) -> bool:
        """For the language: to tell it to the model, or to choose the model by it."""
        bundle, options, listener = request.bundle, request.options, choice.listener(self.bundles)
        if options.language or options.task == "translate" or not listener:
            return False
        if bundle.spec.traits.needs_language:
            return len(listener.languages) > 1 or choice.can_route(listener, self.bundles)
        return not request.names_model and choice.can_route(bundle, self.bundles)

    async def _with_language(self, request: RecordingRequest) -> RecordingRequest:
        """Where the listener turns out to be the right model, its work is not done twice."""
        listener, own = choice.listener(self.bundles) or request.bundle, request.executor
        remembering = RememberingExecutor(own or self.executor, FirstWindows())
        runner = Runner(remembering, listener, request.options)
        language = (await language_at_start(runner, self.source(request.file))).language
        bundle = request.bundle if request.names_model else self.bundle(None, [language])
        told = {"language": language} if bundle.spec.traits.needs_language else {}
        options = request.options.model_copy(update=told)
        executor = remembering if bundle is listener else own
        return replace(request, bundle=bundle, options=options, executor=executor)

    def _runner(self, request: RecordingRequest) -> Runner:
        require_language(request.bundle.spec, request.options)
        references = list(map(self.source, request.references))
        executor = request.executor or self.executor
        return Runner(executor, request.bundle, request.options, references)

    def source(self, file: IO[bytes]) -> PoolSource:
        return PoolSource(file, next(self._next_decoder), self._max_duration_s)

    def _count(self, seconds: float) -> None:
        self.audio_s += seconds

    @property
    def failure(self) -> str | None:
        """What has gone wrong, while it keeps requests from being served."""
        failures = (pool.failure for pool in (self.workers, *self._decoders))
        return self._build_failure or next(filter(None, failures), None)

    @property
    def why_not_ready(self) -> str | None:
        """Why requests can't be served now. `None` when they can."""
        return self.failure or self._step

    async def until_ready(self) -> None:
        while self.why_not_ready:
            await asyncio.sleep(READY_POLL_S)

    def bundle(
        self, model: str | None, languages: Sequence[str | None] = (), task: str = "transcribe"
    ) -> Bundle:
        """A served model. No name means the first that has the languages, and can do the task."""
        if model:
            return self.bundles[self.names.index(self.name(model))]
        return choice.best_for(self.bundles, languages, task)

    def name(self, model: str | None) -> str:
        return choice.served_as(model, self.names) if model else self.names[0]

    async def run(self) -> None:
        """Prepare what isn't cached, then keep the children running until cancelled."""
        for name, options in self._wanted.items():
            self._step = f"Downloading, building and checking {name}. This may take minutes."
            found = self._found[name]
            self.bundles.append(noting_fallback(found) if found else await self._prepare(options))
            self._leases.append(Lease(self.bundles[-1].folder))  # Idle workers are unloaded.
        self._step = "Loading the models."
        pools = [self.workers, *self._decoders]
        async with asyncio.TaskGroup() as tasks:
            for pool in pools:
                tasks.create_task(pool.run())
            tasks.create_task(self._offloader.run())
            tasks.create_task(self._detectors.run())
            await asyncio.to_thread(identify, "Load the identifier.", ("en", "fr"))
            for pool in pools:
                await pool.started.wait()
            self._step = None
            for bundle in self.bundles:
                log.info("Ready: %s", bundle)

    async def _prepare(self, options: LoadOptions) -> Bundle:
        """In a child, which can be stopped in mid-download. A failure is tried again."""
        backoff = Backoff()
        while True:
            try:
                bundle = await call_in_child(prepare, options)
                self._build_failure = None
                return bundle
            except WordspanError as error:
                if str(error) != self._build_failure:
                    log.error("%s", error)
                self._build_failure = str(error)
            await backoff.wait()

    async def _change_device(self, error: PredictionError) -> None:
        """New workers get the next that passes its self-check. Failing that, the same again."""
        async with self._changing:
            for index, bundle in enumerate(self.bundles):
                if str(bundle) == error.bundle and bundle.manifest.backend.accelerators:
                    with suppress(WordspanError):
                        args = self._wanted[bundle.name], bundle, str(error)
                        self.bundles[index] = await call_in_child(prepare_another, *args)
                        self._leases[index] = Lease(self.bundles[index].folder)
                        log.warning("Now using %s, since %s failed.", self.bundles[index], bundle)
