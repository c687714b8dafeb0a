"""Live streams, fed at the pace of speech: how soon words appear, and how many streams fit.

    .venv/bin/python benchmarks/live.py --model granite-5-ctc [--audio talk.flac]

A count of streams is held if the last final comes within 3 s of the audio's end, so that no backlog
has built up, and prompt if the median word appears within 1.5 s of its end. Run nothing else.
"""

import argparse
import asyncio
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import soxr
from machine import processor
from websockets.asyncio.client import connect

from wordspan.audio.energy import runs
from wordspan.audio.vad import Vad
from wordspan.options import DEFAULT_MODEL

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.live import pcm, pieces
from support.media import speech
from support.servers import running_server
from support.speech import plain

RATE, PIECE_S = 16_000, 0.04
MAX_WORD_S, MAX_BACKLOG_S = 1.5, 3.0
SAME_WORD_S = 0.3  # A partial's word is the final's if it is spelt alike and starts this near.
PAUSE_S = 0.7  # After a final, this much silence means that it ended a turn.


@dataclass(frozen=True)
class Delays:
    words_s: list[float]
    """From each final word's end to the first message that held it."""
    finals_s: list[float]
    """From the end of each turn's speech to its final."""
    backlog_s: float


def built_in_speech() -> np.ndarray:
    """Turns of 5, 14, 9 and 18 s."""
    unbroken = speech()[3000:-3000]
    return np.concatenate([np.pad(np.tile(unbroken, n), (0, RATE)) for n in (1, 3, 2, 4)])


def read_audio(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def stream_url(port: int, speakers: str = "") -> str:
    return f"ws://127.0.0.1:{port}/stream?sample_rate={RATE}&speakers={speakers}"


async def speak(url: str, samples: np.ndarray, after_s: float) -> Delays:
    await asyncio.sleep(after_s)
    async with connect(url, proxy=None) as socket:
        started = time.monotonic()

        async def send() -> None:
            for count, piece in enumerate(pieces(pcm(samples), round(2 * PIECE_S * RATE)), 1):
                await asyncio.sleep(started + count * PIECE_S - time.monotonic())
                await socket.send(piece)
            await socket.send(json.dumps({"type": "end"}))

        sending = asyncio.create_task(send())
        *messages, (done_s, _) = [(time.monotonic() - started, json.loads(m)) async for m in socket]
        await sending
    return Delays(*measure(messages), backlog_s=done_s - len(samples) / RATE)


def measure(messages: list[tuple[float, dict]]) -> tuple[list[float], list[float]]:
    shown: dict[str, list[tuple[float, float]]] = {}
    for at_s, message in messages:
        for word in message["words"]:
            shown.setdefault(spelling(word), []).append((at_s, word["start"]))

    def first_shown_s(word: dict) -> float:
        return next(at for at, s in shown[spelling(word)] if abs(s - word["start"]) < SAME_WORD_S)

    finals = [(at_s, m["words"]) for at_s, m in messages if m["type"] == "final" and m["words"]]
    return [first_shown_s(word) - word["end"] for _, words in finals for word in words], [
        at_s - words[-1]["end"]
        for (at_s, words), (_, following) in pairwise(finals)
        if following[0]["start"] - words[-1]["end"] >= PAUSE_S
    ]


def spelling(word: dict) -> str:
    return "".join(plain(word["word"]))


async def trial(url: str, audio: np.ndarray, streams: int, seconds: int) -> bool:
    """Each stream starts elsewhere in the audio, so that their turns don't end together."""
    shifts = np.arange(streams) / streams
    clips = [np.resize(np.roll(audio, -round(s * len(audio))), seconds * RATE) for s in shifts]
    each = await asyncio.gather(*map(speak, [url] * streams, clips, shifts))
    words = np.concatenate([run.words_s for run in each])
    finals, backlog_s = np.concatenate([r.finals_s for r in each]), max(r.backlog_s for r in each)
    is_held, is_prompt = backlog_s <= MAX_BACKLOG_S, np.median(words) <= MAX_WORD_S
    print(
        f"{streams:3} streams: word {np.median(words):.2f} s (p90 {np.percentile(words, 90):.2f}), "
        f"final {np.median(finals):.2f} s, backlog {backlog_s:.1f} s: "
        + ("not held" if not is_held else "prompt" if is_prompt else "held"),
        flush=True,
    )
    return bool(is_held and is_prompt)


async def turn_delays(url: str, audio: np.ndarray, *, finalizes: bool) -> list[float]:
    """To each turn's final: from the end of the required silence, or from `finalize`.

    That is sent as soon as a turn's speech has ended, as by an agent with a detector of its own.
    """
    vad = Vad()
    is_speech = [vad(chunk) > 0.35 for chunk in np.resize(audio, (len(audio) // 512, 512))]
    pauses = [first for first, last in runs(~np.array(is_speech)) if first and last - first >= 16]
    asked_s, final_s = [], []
    async with connect(f"{url}&events=true", proxy=None) as socket:

        async def send(started: float) -> None:
            for index, piece in enumerate(pieces(pcm(audio), 1024), 1):
                await asyncio.sleep(started + index * 512 / RATE - time.monotonic())
                await socket.send(piece)
                if finalizes and index in pauses:
                    asked_s.append(time.monotonic())
                    await socket.send(json.dumps({"type": "finalize"}))
            await socket.send(json.dumps({"type": "end"}))

        sending = asyncio.create_task(send(time.monotonic()))
        async for text in socket:
            message = json.loads(text)
            if message["type"] == "speech_stopped" and not finalizes:
                asked_s[len(final_s) :] = [time.monotonic()]
            if message.get("end_of_turn") and len(final_s) < len(asked_s):
                final_s.append(time.monotonic())
        await sending
    return [final - asked for asked, final in zip(asked_s, final_s, strict=False)]


def run(url: str, audio: np.ndarray, counts: Sequence[int], seconds: int) -> None:
    asyncio.run(speak(url, audio[: 3 * RATE], 0))  # The speakers' models load on first use.
    for finalizes, name in ((False, "the required silence"), (True, "finalize")):
        delays_s = asyncio.run(turn_delays(url, audio, finalizes=finalizes))
        middle, late = np.percentile(delays_s, [50, 90])
        print(f"From {name} to {len(delays_s)} finals: {middle:.2f} s (p90 {late:.2f})")
    for streams in counts:
        if not asyncio.run(trial(url, audio, streams, seconds)):
            break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--audio", type=Path, help="Speech to use in place of the built-in clip.")
    parser.add_argument("--streams", type=int, nargs="*", default=[1, 2, 3, 4, 8, 12, 16, 24, 32])
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--speakers", help="Run again with this for `speakers`.")
    args = parser.parse_args()
    audio = read_audio(args.audio) if args.audio else built_in_speech()
    print(f"{args.model}; {processor()}")
    with running_server("--model", args.model, "--max-streams", 1000) as server:
        server.wait_for_all_workers()
        run(stream_url(server.port), audio, args.streams, args.seconds)
        if args.speakers:
            print(f"With speakers={args.speakers}:")
            run(stream_url(server.port, args.speakers), audio, args.streams, args.seconds)


if __name__ == "__main__":
    main()
