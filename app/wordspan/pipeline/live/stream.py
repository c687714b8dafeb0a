"""One live stream: a sender feeds it audio, while it emits events."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from wordspan.arrays import Floats
from wordspan.audio.pcm import PcmReader
from wordspan.audio.vad import SAMPLE_RATE
from wordspan.audio.windows import Window, WindowSpec
from wordspan.errors import OptionError, TooLongError, WordspanError
from wordspan.pipeline.executor import Executor, Priority, cancel_quietly
from wordspan.pipeline.live import events
from wordspan.pipeline.live.finals import Finals
from wordspan.pipeline.live.passes import CONTEXT_SAMPLES, Pass, extend, overlapping
from wordspan.pipeline.live.sink import LiveSink, StreamConfig
from wordspan.pipeline.live.turns import HeldStart, TurnEnded, TurnSegmenter, TurnStep
from wordspan.pipeline.runner import Report, ignore, window_spec
from wordspan.words.records import Word, to_word
from wordspan.words.word import TimedWord

WINDOW_S = 7.68  # The most that is left to encode when a turn ends.
PARTIAL_STEP_SAMPLES = 2400
SLICE_S = 0.5  # A longer chunk is taken in slices, between which other clients are served.
MIN_BACKLOG, MAX_BACKLOG = 2, 64  # In steps, however long or short they are.


class SpeechDetector(Protocol):
    async def score(self, chunks: Floats) -> Sequence[float] | None:
        """For each of a stream's next chunks, the chance that it is speech, if that can be had."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class _EarlyFinal:
    """Begun in a pause, in case that ends the turn."""

    task: asyncio.Task[Pass]
    config: StreamConfig
    released: int
    spans: Sequence[tuple[int, int]]


class LiveStream:
    """The partials depend on the machine's pace. All other events follow from the audio."""

    def __init__(
        self,
        executor: Executor,
        detector: SpeechDetector,
        config: StreamConfig,
        max_s: float,
        meter: Callable[[float], None],
    ) -> None:
        """`meter` is given the seconds of each slice that is taken."""
        self._executor, self.config, self._max_s, self._meter = executor, config, max_s, meter
        self._detector = detector
        self._reader = PcmReader(config.pcm, SAMPLE_RATE)
        self._earlier_s = 0.0  # What was sent in other formats.
        self._segmenter = TurnSegmenter(_window_spec(config))
        self._segmenter.vad_options = config.vad
        self._steps: deque[tuple[TurnStep | events.Cleared, StreamConfig]] = deque()
        self._speech_events = deque[events.SpeechEvent]()
        self._turns_put = self._turns_done = self._turns_started = 0
        self._tentative_turns = deque[int]()  # Ended, and not yet known to hold words.
        self._held_start: events.SpeechStarted | None = None
        self._changed, self._has_room = asyncio.Event(), asyncio.Event()
        self._finals = Finals(config)
        self._settled = Pass(LiveSink())
        """The sink, after the open turn's whole windows."""
        self._draft = self._settled
        self._early: _EarlyFinal | None = None
        self._emit: Report[events.Event] = ignore
        self._partial: list[Word] = []
        self._partial_until = 0
        self._has_finals = False  # In the open turn.

    @property
    def sent_s(self) -> float:
        return self._earlier_s + self._reader.samples / self.config.pcm.sample_rate

    @property
    def uncommitted_s(self) -> float:
        return self.sent_s - self._segmenter.committed / SAMPLE_RATE

    async def configure(self, config: StreamConfig) -> None:
        if config.bundle is not self.config.bundle:
            if self._segmenter.in_turn:
                raise OptionError("The model can change only between turns.", "model")
            self._put(self._segmenter.end_tentative_turn())
        if config.pcm != self.config.pcm:
            await self._flush()
            self._earlier_s, self._reader = self.sent_s, PcmReader(config.pcm, SAMPLE_RATE)
        self._segmenter.spec = _window_spec(config)
        self._segmenter.vad_options, self.config = config.vad, config

    async def feed(self, chunk: bytes) -> None:
        """Waits while the model is behind, which is what holds a fast sender back."""
        self.config.bundle.spec.prompt_language(self.config.options.language)  # It may refuse.
        size = round(SLICE_S * self.config.pcm.sample_rate) * self.config.pcm.frame_bytes
        for start in range(0, len(chunk), size):
            before_s = self.sent_s
            await self._segment(self._reader.feed(chunk[start : start + size]))
            self._meter(self.sent_s - before_s)
            if self.sent_s > self._max_s:
                raise TooLongError(self._max_s)
            await self._wait_for_room()

    async def commit(self) -> None:
        await self._flush()
        self._put(self._segmenter.commit())
        await self._wait_for_room()

    async def finalize(self) -> None:
        """One final that ends a turn answers this, however little speech there has been."""
        await self._flush()
        self._put(self._segmenter.finalize())
        await self._wait_for_room()

    async def clear(self) -> None:
        await self._flush()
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
                elif self._is_early_final_due():
                    await self._begin_final()
                elif self._is_partial_due():
                    await self._update_partial()
                else:
                    await self._wait_for_change()
            sending.result()
        finally:
            cancel_quietly(sending)
            self._drop_early_final()
            self._detector.close()

    async def _send(self, sender: Awaitable[None]) -> None:
        try:
            await sender
        except WordspanError:
            await self._end()
            raise
        except Exception:
            self._steps.clear()
            raise
        await self._end()

    async def _end(self) -> None:
        await self._flush()
        segmenter = self._segmenter
        self._put(segmenter.commit() if segmenter.in_turn else segmenter.end_tentative_turn())

    async def _flush(self) -> None:
        await self._segment(self._reader.flush())

    async def _segment(self, samples: Floats) -> None:
        chunks = self._segmenter.add(samples)
        is_wanted = self.config.vad and len(chunks)
        probabilities = await self._detector.score(chunks) if is_wanted else None
        self._put(self._segmenter.advance(probabilities))

    def _put(self, steps: Iterable[TurnStep | events.Cleared]) -> None:
        for step in steps:
            if isinstance(step, events.SpeechEvent):
                self._speech_events.append(replace(step, turn=self._turns_put))
                continue
            if isinstance(step, TurnEnded) and step.held_events:
                self._tentative_turns.append(self._turns_put)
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
        windows: list[Window] = []
        for step, _ in self._steps:
            if isinstance(step, TurnEnded):
                windows += step.windows
            elif isinstance(step, Window):
                windows.append(step)
        samples = sum(len(window.samples) for window in windows)
        is_long = samples > self.config.backlog_s * SAMPLE_RATE
        return len(self._steps) >= (MIN_BACKLOG if is_long else MAX_BACKLOG)

    async def _emit_speech_events(self) -> None:
        """In order, so those after a tentative turn wait for it."""
        waiting, tentative = self._speech_events, self._tentative_turns
        while waiting and not (tentative and tentative[0] < waiting[0].turn):
            await self._emit_speech_event(waiting.popleft())

    async def _emit_speech_event(self, event: events.SpeechEvent) -> None:
        if isinstance(event, events.SpeechStarted):
            if event.turn < self._turns_started:  # Its words came before the detector heard it.
                return
            self._turns_started = event.turn + 1
        await self._emit(event)

    async def _wait_for_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _handle(self, step: TurnStep | events.Cleared, config: StreamConfig) -> None:
        await self._emit_speech_events()  # No turn's words may overtake its own start.
        match step:
            case HeldStart():
                self._held_start = replace(step.event, turn=self._turns_done)
            case Window():
                await self._settle([step], config)
                if self._finals.is_due:
                    await self._emit_final(self._finals.take())
            case TurnEnded():
                await self._end_turn(step, config)
                if step.held_events:
                    self._tentative_turns.popleft()
                    await self._emit_speech_events()
            case events.Cleared():
                self._drop_early_final()
                self._settled.sink.end_turn()
                self._start_turn()
                await self._emit(step)

    async def _end_turn(self, step: TurnEnded, config: StreamConfig) -> None:
        if not step.held_events:
            await self._emit(events.Committed())
        await self._settle(step.windows, config)
        await self._flush_words()
        final = self._finals.take(ends_turn=True)
        has_words = self._has_finals or bool(final.words)
        if step.held_events:
            if not (has_words or step.needs_final):
                await self._emit(events.Skipped())
                self._start_turn()
                return
            await self._emit_held(step.held_events if has_words else ())
        if step.needs_final or has_words or final.warnings:
            await self._emit_final(final)
        else:
            await self._emit_partial([])
        language = await self._executor.in_thread(lambda: self._finals.language)
        await self._emit(events.Completed(step.duration_s, language))
        self._start_turn()

    async def _emit_held(self, held: Iterable[events.SpeechEvent]) -> None:
        for event in held:
            await self._emit_speech_event(replace(event, turn=self._turns_done))
        await self._emit(events.Committed())

    def _start_turn(self) -> None:
        self._turns_done += 1
        self._held_start = None
        self._finals.start_turn()
        self._draft, self._partial, self._has_finals = self._settled, [], False

    async def _settle(self, windows: Sequence[Window], config: StreamConfig) -> None:
        early = self._early
        if early and early.config is config and early.spans == _spans(windows):
            settled = await early.task
        else:
            self._drop_early_final()
            settled = await extend(self._settled, windows, config, self._executor, Priority.FINAL)
        await self._executor.in_thread(partial(self._finals.add, settled, config))
        self._early = None
        self._settled = self._draft = Pass(settled.sink, settled.end)

        for error in settled.errors:
            await self._flush_words()  # Those before it are not lost.
            final = self._finals.take()
            if final.words or final.warnings:
                await self._emit_final(final)
            self._has_finals = True  # Or a tentative turn would be skipped, with its error.
            await self._emit(events.Failed(error))

    async def _flush_words(self) -> None:
        await self._executor.in_thread(partial(self._finals.flush, self._settled, self.sent_s))

    async def _emit_final(self, final: events.Final) -> None:
        if self._held_start and final.words:
            await self._emit_speech_event(self._held_start)
        self._partial, self._has_finals = [], True
        for part in final.by_speaker():
            await self._emit(part)

    async def _emit_draft(self, draft: Pass) -> None:
        words = await self._executor.in_thread(partial(self._finals.partial, draft, self.sent_s))
        await self._emit_partial(words)

    async def _emit_partial(self, words: Sequence[TimedWord]) -> None:
        earlier, self._partial = self._partial, list(map(to_word, words))
        if self._partial != earlier:
            await self._emit(events.Partial(words))

    def _is_early_final_due(self) -> bool:
        if self._early and self._early.released != self._segmenter.released:
            self._drop_early_final()
        return self._segmenter.is_pausing and not self._early

    async def _begin_final(self) -> None:
        """Should the speech go on, its words are still the best partial there is."""
        windows, released = self._segmenter.peek(), self._segmenter.released
        task = asyncio.create_task(
            extend(self._settled, windows, self.config, self._executor, Priority.FINAL)
        )
        self._early = _EarlyFinal(task, self.config, released, _spans(windows))
        is_done = await self._is_done_in_time(task, lambda: self._segmenter.released != released)
        if is_done and self.config.partials and not task.result().errors:
            await self._emit_draft(task.result())

    def _drop_early_final(self) -> None:
        if self._early:
            cancel_quietly(self._early.task)
        self._early = None

    def _is_partial_due(self) -> bool:
        is_new = self._segmenter.end >= self._partial_until + PARTIAL_STEP_SAMPLES
        return self.config.partials and self._segmenter.is_speaking and is_new

    async def _update_partial(self) -> None:
        """Given up as soon as there is a final to work on."""
        self._partial_until = self._segmenter.end
        # A decoder with a state loses words where it starts in mid-phrase with so little audio.
        traits = self.config.bundle.spec.traits
        draft = self._draft if traits.can_start_in_mid_phrase else self._settled
        window = self._segmenter.since(draft.end - CONTEXT_SAMPLES)
        passing = extend(
            draft, [overlapping(window)], self.config, self._executor, Priority.PARTIAL
        )
        task = asyncio.create_task(passing)
        try:
            if not await self._is_done_in_time(task, lambda: self._segmenter.is_pausing):
                return
        finally:
            cancel_quietly(task)
        if task.result().errors:  # Audio that kills workers would do so with every partial.
            self._partial_until += self._segmenter.spec.max_samples
            return
        self._draft = task.result()
        await self._emit_draft(self._draft)

    async def _is_done_in_time(
        self, task: asyncio.Task[Pass], is_stale: Callable[[], bool]
    ) -> bool:
        task.add_done_callback(lambda _: self._changed.set())
        while not (task.done() or self._steps or is_stale()):
            await self._wait_for_change()
        return task.done()


def _window_spec(config: StreamConfig) -> WindowSpec:
    spec = config.bundle.spec
    return window_spec(spec) if spec.traits.pads_to_window else window_spec(spec, WINDOW_S)


def _spans(windows: Iterable[Window]) -> list[tuple[int, int]]:
    return [(window.start, window.end) for window in windows]
