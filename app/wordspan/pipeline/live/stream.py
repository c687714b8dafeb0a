"""One live stream: a sender feeds it audio, while it emits events."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from wordspan.audio.level import levelled_window
from wordspan.audio.pcm import PcmReader
from wordspan.audio.vad import SAMPLE_RATE
from wordspan.audio.windows import Window
from wordspan.errors import OptionError, TooLongError, WordspanError
from wordspan.pipeline.executor import Executor, Priority, cancel_quietly
from wordspan.pipeline.live import events
from wordspan.pipeline.live.sink import LiveSink, StreamConfig
from wordspan.pipeline.live.turns import TurnEnded, TurnSegmenter, TurnStep
from wordspan.pipeline.runner import Report, Runner, ignore, window_spec
from wordspan.words.characters import join
from wordspan.words.language import SAMPLE_CHARS
from wordspan.words.transcript import Word, to_word
from wordspan.words.word import TimedWord

WINDOW_S = 15.36  # A partial covers all since the last final, so this bounds its cost too.
PARTIAL_STEP_SAMPLES = 3200
SLICE_S = 0.5  # A longer chunk is taken in slices, between which other clients are served.
MIN_BACKLOG, MAX_BACKLOG = 2, 64  # In steps, however long or short they are.


@dataclass
class _Turn:
    """What the open turn's language is decided by."""

    texts: list[str] = field(default_factory=list)
    tags: Counter[str] = field(default_factory=Counter)


class LiveStream:
    """The partials depend on the machine's pace. All other events follow from the audio."""

    def __init__(
        self, executor: Executor, config: StreamConfig, max_s: float, meter: Callable[[float], None]
    ) -> None:
        """`meter` is given the seconds of each slice that is taken."""
        self._executor, self.config, self._max_s, self._meter = executor, config, max_s, meter
        self._reader = PcmReader(config.pcm, SAMPLE_RATE)
        self._earlier_s = 0.0  # What was sent in other formats.
        self._segmenter = TurnSegmenter(window_spec(config.bundle.spec, WINDOW_S))
        self._segmenter.vad_options = config.vad
        self._steps: deque[tuple[TurnStep | events.Cleared, StreamConfig]] = deque()
        self._speech_events, self._turns_put = deque[events.SpeechEvent](), 0
        self._changed, self._has_room = asyncio.Event(), asyncio.Event()
        self._sink, self._turn = LiveSink(config), _Turn()
        self._emit: Report[events.Event] = ignore
        self._partial: list[Word] = []
        self._partial_until = 0

    @property
    def sent_s(self) -> float:
        return self._earlier_s + self._reader.samples / self.config.pcm.sample_rate

    @property
    def uncommitted_s(self) -> float:
        return self.sent_s - self._segmenter.committed / SAMPLE_RATE

    def configure(self, config: StreamConfig) -> None:
        if config.bundle is not self.config.bundle and self._segmenter.in_turn:
            raise OptionError("The model can change only between turns.", "model")
        if config.pcm != self.config.pcm:
            self._flush()
            self._earlier_s, self._reader = self.sent_s, PcmReader(config.pcm, SAMPLE_RATE)
        self._segmenter.spec = window_spec(config.bundle.spec, WINDOW_S)
        self._segmenter.vad_options, self.config = config.vad, config

    async def feed(self, chunk: bytes) -> None:
        """Waits while the model is behind, which is what holds a fast sender back."""
        size = round(SLICE_S * self.config.pcm.sample_rate) * self.config.pcm.frame_bytes
        for start in range(0, len(chunk), size):
            before_s = self.sent_s
            self._put(self._segmenter.feed(self._reader.feed(chunk[start : start + size])))
            self._meter(self.sent_s - before_s)
            if self.sent_s > self._max_s:
                raise TooLongError(self._max_s)
            await self._wait_for_room()

    async def commit(self) -> None:
        self._flush()
        self._put(self._segmenter.commit())
        await self._wait_for_room()

    async def clear(self) -> None:
        self._flush()
        self._put([events.Cleared()])
        self._segmenter.clear()
        await self._wait_for_room()

    async def run(self, sender: Awaitable[None], emit: Report[events.Event]) -> None:
        """Until the sender ends, and the events of all that it sent have been emitted.

        A `WordspanError` from the sender is raised after that, and any other at once.
        """
        self._emit, sending = emit, asyncio.create_task(self._send(sender))
        sending.add_done_callback(lambda _: self._changed.set())
        try:
            while self._steps or not sending.done():
                if self._steps:
                    await self._handle(*self._steps.popleft())
                    self._has_room.set()
                elif self._is_partial_due():
                    await self._update_partial()
                else:
                    await self._wait_for_change()
            sending.result()
        finally:
            cancel_quietly(sending)

    async def _send(self, sender: Awaitable[None]) -> None:
        try:
            await sender
        except WordspanError:
            self._end()
            raise
        except Exception:
            self._steps.clear()
            raise
        self._end()

    def _end(self) -> None:
        self._flush()
        if self._segmenter.in_turn:
            self._put(self._segmenter.commit())

    def _flush(self) -> None:
        self._put(self._segmenter.feed(self._reader.flush()))

    def _put(self, steps: Iterable[TurnStep | events.Cleared]) -> None:
        for step in steps:
            if isinstance(step, events.SpeechEvent):
                self._speech_events.append(replace(step, turn=self._turns_put))
                continue
            self._turns_put += isinstance(step, TurnEnded | events.Cleared)
            self._steps.append((step, self.config))
        self._changed.set()

    async def _wait_for_room(self) -> None:
        await self._emit_speech_events()
        await asyncio.sleep(0)
        while self._is_full():
            self._has_room.clear()
            await self._has_room.wait()

    def _is_full(self) -> bool:
        steps = [step for step, _ in self._steps]
        windows = (w for s in steps for w in (s.windows if isinstance(s, TurnEnded) else [s]))
        samples = sum(len(window.samples) for window in windows if isinstance(window, Window))
        is_long = samples > self.config.backlog_s * SAMPLE_RATE
        return len(steps) >= (MIN_BACKLOG if is_long else MAX_BACKLOG)

    async def _emit_speech_events(self) -> None:
        while self._speech_events:
            await self._emit(self._speech_events.popleft())

    async def _wait_for_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _handle(self, step: TurnStep | events.Cleared, config: StreamConfig) -> None:
        runner = Runner(self._executor, config.bundle, config.options)
        self._sink.configure(config, self.sent_s)
        await self._emit_speech_events()  # No turn's words may overtake its own start.
        match step:
            case Window():
                await self._recognize(step, runner)
            case TurnEnded(windows, duration_s):
                await self._emit(events.Committed())
                self._sink.expect_end(windows[-1].end if windows else 0)
                for window in windows:
                    await self._recognize(window, runner)
                await self._emit_final(self._sink.end_turn())
                turn, self._turn = self._turn, _Turn()
                decide = partial(runner.language, join(turn.texts), turn.tags)
                await self._emit(events.Completed(duration_s, await self._executor.offload(decide)))
            case events.Cleared():
                self._sink.end_turn()
                self._turn, self._partial = _Turn(), []
                await self._emit(step)

    async def _recognize(self, window: Window, runner: Runner) -> None:
        """Each window alone, so that one which fails takes no other with it."""
        try:
            windows = _levelled([window])
            tags = await runner.run(windows, self._sink, self._emit_final, Priority.FINAL)
        except WordspanError as error:
            await self._emit(events.Failed(error))
        else:
            self._turn.tags += tags

    async def _emit_final(self, final: events.Final) -> None:
        if not final.words and not final.warnings:
            await self._emit_partial([])
            return
        if len(self._turn.texts) < SAMPLE_CHARS:
            self._turn.texts += [word.text for word in final.words]
        self._partial = []
        await self._emit(final)

    async def _emit_partial(self, words: Sequence[TimedWord]) -> None:
        earlier, self._partial = self._partial, list(map(to_word, words))
        if self._partial != earlier:
            await self._emit(events.Partial(words))

    def _is_partial_due(self) -> bool:
        is_new = self._segmenter.end >= self._partial_until + PARTIAL_STEP_SAMPLES
        return self.config.partials and self._segmenter.is_speaking and is_new

    async def _update_partial(self) -> None:
        """Given up as soon as there is a final to work on."""
        self._partial_until = self._segmenter.end
        if not (windows := self._segmenter.peek()):
            return
        task = asyncio.create_task(self._partial_words(windows))
        task.add_done_callback(lambda _: self._changed.set())
        try:
            while not task.done() and not self._steps:
                await self._wait_for_change()
            words = task.result() if task.done() else None
        except WordspanError:
            # Audio that kills workers would do so again with every partial.
            self._partial_until += self._segmenter.spec.max_samples
            return
        finally:
            cancel_quietly(task)
        if words is not None:
            await self._emit_partial(words)

    async def _partial_words(self, windows: Sequence[Window]) -> list[TimedWord]:
        sink, words = self._sink.fork(), list[TimedWord]()
        sink.configure(self.config, self.sent_s)

        async def collect(final: events.Final) -> None:
            words.extend(final.words)

        runner = Runner(self._executor, self.config.bundle, self.config.options)
        await runner.run(_levelled(windows), sink, collect, Priority.PARTIAL)
        return [*words, *sink.end_turn().words]


async def _levelled(windows: Iterable[Window]) -> AsyncIterator[Window]:
    for window in windows:
        yield levelled_window(window, SAMPLE_RATE)
