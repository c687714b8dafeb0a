"""Whole HTTP requests against the machine's limit and against peers, turn by turn in one run.

    make bench ARGS="--corpus manifest.jsonl --chart docs/speed.svg"

The corpus is English, in the form that `wordspan verify` takes. Without one, the built-in clip is
repeated, and the word error rates say little. Nothing else should run meanwhile. Linux only.
"""

import argparse
import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import soxr
from limit import limit_gmac_per_s
from machine import memory_mb, processor
from peers import PEERS, Contestant, start_peer
from whisper_normalizer.english import EnglishTextNormalizer

from wordspan.arrays import Floats
from wordspan.audio.sample import SAMPLE_RATE, TEXT, read_sample
from wordspan.backends.machine import usable_cores
from wordspan.cli.verify import read_corpus
from wordspan.families.parakeet.driver import TransducerDriver
from wordspan.inference.model import Model
from wordspan.loading.candidates import LoadOptions
from wordspan.loading.check import word_errors
from wordspan.loading.prepare import prepare

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.media import sndfile
from support.servers import running_server

GMAC_PER_AUDIO_S = {"granite-5-ctc": 7.06, "parakeet-tdt-0-6b-v3": 7.4}
SECONDS, LONG_S, CLIENTS = (3, 10, 30), 600, (1, 4, 16)
FIRST_SENTENCE_SAMPLES = 41_600
NORMALISE = EnglishTextNormalizer()


@dataclass(frozen=True)
class Clip:
    samples: Floats
    text: str


@dataclass
class Tally:
    """Of one contestant, on one kind of work."""

    speeds: list[float] = field(default_factory=list)
    errors: int = 0
    words: int = 0

    def run(self, transcribe: Callable[[Floats], str], clips: Sequence[Clip], clients: int = 1):
        with ThreadPoolExecutor(clients) as pool:
            started = time.perf_counter()
            texts = list(pool.map(transcribe, (clip.samples for clip in clips)))
            elapsed_s = time.perf_counter() - started
        self.speeds.append(sum(len(clip.samples) for clip in clips) / SAMPLE_RATE / elapsed_s)
        for clip, text in zip(clips, texts, strict=True):
            errors, words = word_errors(NORMALISE(clip.text), NORMALISE(text))
            self.errors, self.words = self.errors + errors, self.words + words

    def against(self, others: Sequence[float]) -> float:
        """Round by round, since the machine's pace drifts."""
        return median(ours / theirs for ours, theirs in zip(self.speeds, others, strict=True))

    def __str__(self) -> str:
        wer = f"WER {self.errors / self.words:.1%} of {self.words}"
        return f"{median(self.speeds):5.1f} times real time, {wer}"


def utterances(corpus: Path | None) -> list[Clip]:
    if corpus is None:
        sentences = np.split(read_sample(), [FIRST_SENTENCE_SAMPLES])
        return list(map(Clip, sentences, TEXT.split(". ")))
    rows = ((*soundfile.read(row.audio, dtype="float32"), row.text) for row in read_corpus(corpus))
    return [Clip(soxr.resample(samples, rate, SAMPLE_RATE), text) for samples, rate, text in rows]


def joined(pool: Sequence[Clip], seconds: int, rng: random.Random) -> Clip:
    """Whole utterances, end to end. Of several draws, the one that leaves the least silence."""

    def draw() -> tuple[int, list[Clip]]:
        room, chosen = seconds * SAMPLE_RATE, []
        while fitting := [clip for clip in pool if len(clip.samples) <= room]:
            chosen.append(rng.choice(fitting))
            room -= len(chosen[-1].samples)
        return room, chosen

    room, chosen = min((draw() for _ in range(8)), key=lambda drawn: drawn[0])
    samples = np.pad(np.concatenate([clip.samples for clip in chosen]), (0, room))
    return Clip(samples, " ".join(clip.text for clip in chosen))


@contextmanager
def wordspan_server(model: str) -> Iterator[Contestant]:
    with running_server("--model", model):  # So that its files are in the page cache too.
        pass
    started = time.perf_counter()
    with running_server("--model", model) as server:
        start_s = time.perf_counter() - started
        server.wait_for_all_workers()
        processes = [server.process, *server.children()]
        yield Contestant(
            "Wordspan",
            lambda samples: server.transcribe(sndfile(samples))["text"],
            start_s,
            lambda: sum(memory_mb(process.pid) for process in processes),
        )


def race(
    model: str, contestants: Sequence[Contestant], clip: Callable[[int], Clip], rounds: int
) -> tuple[dict[str, dict[int, float]], float]:
    """One request at a time. Returns the median speeds, and the limit's."""
    tallies, limits = defaultdict(Tally), []
    contestants[0].transcribe(clip(30).samples)
    for _ in range(rounds):
        for seconds in SECONDS:
            same = [clip(seconds)]
            for contestant in reversed(contestants):
                time.sleep(0.3)  # A peer's threads spin for a while after its answer.
                tallies[contestant.name, seconds].run(contestant.transcribe, same)
        limits.append(limit_gmac_per_s() / GMAC_PER_AUDIO_S[model])
    for seconds in SECONDS:
        ours = tallies["Wordspan", seconds]
        print(f"  {seconds} s\n    {'Wordspan':30}{ours}")
        for name in (contestant.name for contestant in contestants[1:]):
            theirs = tallies[name, seconds]
            print(f"    {name:30}{theirs}; Wordspan is {ours.against(theirs.speeds):.2f} times it")
    print(f"    {'the limit':30}{median(limits):5.1f}; Wordspan is at {ours.against(limits):.1%}")
    speeds = {c.name: {s: median(tallies[c.name, s].speeds) for s in SECONDS} for c in contestants}
    return speeds, median(limits)


def load(server: Contestant, clip: Callable[[int], Clip], rounds: int) -> None:
    """A long file, and several clients, against one client with clips of 30 s."""
    tallies = defaultdict(Tally)
    for _ in range(rounds):
        for clients in reversed(CLIENTS):
            clips = [clip(30) for _ in range(max(clients, 8))]
            tallies[f"{clients} at once, 30 s each"].run(server.transcribe, clips, clients)
        tallies["a 10-minute file"].run(server.transcribe, [clip(LONG_S)])
    alone = tallies["1 at once, 30 s each"].speeds
    for name, tally in tallies.items():
        print(f"  {name:32}{tally}; {tally.against(alone):.0%} of one client's rate")
    print(f"  {'under that load':32}{server.memory_mb():.0f} MB")


def decoding_loop_share(model: Model, samples: Floats) -> float:
    """The transducer's first step comes once the encoder is done."""
    started, steps = time.perf_counter(), TransducerDriver(model.resources).steps(samples)
    next(steps)
    encoded = time.perf_counter()
    list(steps)
    return 1 - (encoded - started) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=GMAC_PER_AUDIO_S)
    parser.add_argument("--peer", action="append", choices=PEERS)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--load-rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="Where to draw the results, as SVG.")
    args = parser.parse_args()
    pool, speeds, limits = utterances(args.corpus), {}, {}
    for model in args.model or GMAC_PER_AUDIO_S:
        bundle = prepare(LoadOptions(model))
        clip = partial(joined, pool, rng=random.Random(0))
        print(f"{bundle}; {processor()}")
        with ExitStack() as stack:
            starters = [wordspan_server(model), *(start_peer(n, model) for n in args.peer or PEERS)]
            contestants = list(map(stack.enter_context, starters))
            speeds[model], limits[model] = race(model, contestants, clip, args.rounds)
            for c in contestants:
                print(f"  {c.name:32}ready in {c.start_s:.1f} s, {c.memory_mb():.0f} MB")
            if args.load_rounds:
                load(contestants[0], clip, args.load_rounds)
        if bundle.spec.decode.pipeline == "transducer":
            loaded = Model(bundle, usable_cores())
            share = median(
                decoding_loop_share(loaded, clip(30).samples) for _ in range(args.rounds)
            )
            print(f"  the decoding loop takes {share:.1%} of the model's time")
    if args.chart:
        from chart import draw

        draw(speeds, limits, args.chart)


if __name__ == "__main__":
    main()
