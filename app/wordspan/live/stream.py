"""One live stream on the pool: a sender feeds it, while a listener is told what it hears."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from wordspan.assembler import window_spec
from wordspan.audio.level import levelled_window
from wordspan.audio.pcm import PcmReader
from wordspan.audio.windows import Window
from wordspan.bundles.model import Job, WindowResult
from wordspan.errors import OptionError, TooLongError, WordspanError
from wordspan.live.events import Cleared, Committed, Completed, Event, Failed
from wordspan.live.scribe import Scribe
from wordspan.live.setup import Setup
from wordspan.live.turns import Cut, TurnCutter, TurnEnded
from wordspan.live.vad import SAMPLE_RATE
from wordspan.pool.queue import Priority, withdraw
from wordspan.pool.service import Service

WINDOW_S = 15.36  # A partial hears all since the last final, so this bounds its cost too.
PARTIAL_STEP_SAMPLES = 3200
SLICE_S = 0.5  # A longer piece is taken in slices, between which other clients are served.
BACKLOG = 6  # Cuts that may wait for the model before the sender has to.

Listener = Callable[[Event], Awaitable[None]]


class LiveStream:
    """Only the partials depend on the machine's pace. All other events follow from the audio."""

    def __init__(self, service: Service, setup: Setup) -> None:
        self._service, self.setup = service, setup
        self._reader = PcmReader(setup.pcm, SAMPLE_RATE)
        self._earlier_s = 0.0  # What was sent in other formats.
        self._cutter = TurnCutter(window_spec(setup.bundle.manifest, WINDOW_S))
        self._cutter.detection = setup.detection
        self._cuts: deque[tuple[Cut | Cleared, Setup]] = deque()
        self._news, self._room = asyncio.Event(), asyncio.Event()
        self._scribe = Scribe()
        self._guessed_until = 0

    @property
    def sent_s(self) -> float:
        return self._earlier_s + self._reader.samples / self.setup.pcm.sample_rate

    @property
    def uncommitted_s(self) -> float:
        return self.sent_s - self._cutter.committed / SAMPLE_RATE

    def configure(self, setup: Setup) -> None:
        if setup.bundle is not self.setup.bundle and self._cutter.in_turn:
            raise OptionError("The model can change only between turns.", "model")
        if setup.pcm != self.setup.pcm:
            self._put(self._cutter.feed(self._reader.flush()))
            self._earlier_s, self._reader = self.sent_s, PcmReader(setup.pcm, SAMPLE_RATE)
        self._cutter.spec = window_spec(setup.bundle.manifest, WINDOW_S)
        self._cutter.detection, self.setup = setup.detection, setup

    async def feed(self, piece: bytes) -> None:
        """Waits while the model is behind, which is what holds a fast sender back."""
        size = round(SLICE_S * self.setup.pcm.sample_rate) * self.setup.pcm.frame_bytes
        for start in range(0, len(piece), size):
            before_s = self.sent_s
            self._put(self._cutter.feed(self._reader.feed(piece[start : start + size])))
            self._service.audio_s += self.sent_s - before_s
            if self.sent_s > self._service.max_duration_s:
                raise TooLongError(self._service.max_duration_s)
            await self._wait_for_room()

    async def commit(self) -> None:
        self._put([*self._cutter.feed(self._reader.flush()), *self._cutter.commit()])
        await self._wait_for_room()

    async def clear(self) -> None:
        self._put([*self._cutter.feed(self._reader.flush()), Cleared()])
        self._cutter.clear()
        await self._wait_for_room()

    async def run(self, sender: Awaitable[None], listener: Listener) -> None:
        """Until the sender ends, and the listener has had all that it sent.

        A `WordspanError` from the sender is raised after that, and any other at once.
        """
        sending = asyncio.create_task(self._send(sender))
        sending.add_done_callback(lambda _: self._news.set())
        try:
            while self._cuts or not sending.done():
                if self._cuts:
                    await self._follow(*self._cuts.popleft(), listener)
                    self._room.set()
                elif self._is_guess_due():
                    await self._guess(listener)
                else:
                    await self._wait_for_news()
            sending.result()
        finally:
            withdraw(sending)

    async def _send(self, sender: Awaitable[None]) -> None:
        try:
            await sender
        except WordspanError:
            self._end()
            raise
        except Exception:
            self._cuts.clear()
            raise
        self._end()

    def _end(self) -> None:
        self._put(self._cutter.feed(self._reader.flush()))
        if self._cutter.in_turn:
            self._put(self._cutter.commit())

    def _put(self, cuts: Iterable[Cut | Cleared]) -> None:
        self._cuts.extend((cut, self.setup) for cut in cuts)
        self._news.set()

    async def _wait_for_room(self) -> None:
        await asyncio.sleep(0)
        while len(self._cuts) > BACKLOG:
            self._room.clear()
            await self._room.wait()

    async def _wait_for_news(self) -> None:
        self._news.clear()
        await self._news.wait()

    async def _follow(self, cut: Cut | Cleared, setup: Setup, tell: Listener) -> None:
        match cut:
            case Window():
                await self._hear(cut, setup, tell)
            case TurnEnded(windows, duration_s):
                await tell(Committed())
                for window in windows:
                    await self._hear(window, setup, tell)
                for event in [*self._scribe.close(), Completed(duration_s)]:
                    await tell(event)
            case Cleared():
                self._scribe.close()
                await tell(cut)
            case _:
                await tell(cut)

    async def _hear(self, window: Window, setup: Setup, tell: Listener) -> None:
        window = levelled_window(window, SAMPLE_RATE)
        try:
            (result,) = await self._submit((window,), setup, Priority.FINAL)
        except WordspanError as error:
            await tell(Failed(error))
            return
        for event in await asyncio.to_thread(self._scribe.add, window, result, setup, self.sent_s):
            await tell(event)

    def _is_guess_due(self) -> bool:
        is_new = self._cutter.end >= self._guessed_until + PARTIAL_STEP_SAMPLES
        return self.setup.partials and self._cutter.is_speaking and is_new

    async def _guess(self, tell: Listener) -> None:
        """Given up as soon as there is a final to work on."""
        setup, self._guessed_until = self.setup, self._cutter.end
        if not (windows := tuple(levelled_window(w, SAMPLE_RATE) for w in self._cutter.peek())):
            return
        guess = self._submit(windows, setup, Priority.PARTIAL)
        guess.add_done_callback(lambda _: self._news.set())
        try:
            while not guess.done() and not self._cuts:
                await self._wait_for_news()
        finally:
            withdraw(guess)
        if guess.cancelled():
            return
        if guess.exception():
            # Audio that kills workers would do so again with every guess.
            self._guessed_until += self._cutter.spec.max_samples
            return
        heard = list(zip(windows, guess.result(), strict=True))
        for event in await asyncio.to_thread(self._scribe.guess, heard, setup, self.sent_s):
            await tell(event)

    def _submit(
        self, windows: tuple[Window, ...], setup: Setup, priority: Priority
    ) -> asyncio.Future[list[WindowResult]]:
        return self._service.submit(Job(setup.bundle.name, setup.options, windows), priority)
