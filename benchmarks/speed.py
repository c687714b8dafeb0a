"""Whole HTTP requests against transformers on the same audio, turn by turn in one run.

    make bench ARGS="--model granite-5-ctc"

Also reports a worker's peak memory, the time until a cached model is ready, and the share of a
request that refining the spans takes. Nothing else should run meanwhile.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
import transformers
from machine import peak_memory_mb, processor

from wordspan.arrays import Floats
from wordspan.assembler import Assembler
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Choice
from wordspan.bundles.catalogue import DEFAULT_MODEL, catalogue
from wordspan.bundles.model import Job, Model
from wordspan.bundles.prepare import prepare
from wordspan.bundles.sample import SAMPLE_RATE, read_sample
from wordspan.cores import usable_cores
from wordspan.options import Options

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.media import sndfile
from support.servers import running_server

SECONDS = (30, 10, 3)


def timed(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def reference(model: str, dtype: torch.dtype) -> Callable[[Floats], object]:
    manifest = catalogue()[model]
    pinned = {"pretrained_model_name_or_path": manifest.source, "revision": manifest.revision}
    kind = {"ctc": "AutoModelForCTC", "transducer": "AutoModelForTDT"}[manifest.decode.pipeline]
    frontend = transformers.AutoProcessor.from_pretrained(**pinned)
    network = getattr(transformers, kind).from_pretrained(**pinned, dtype=dtype)

    def transcribe(samples: Floats) -> object:
        output = network.generate(**frontend([samples], sampling_rate=SAMPLE_RATE).to(dtype))
        return frontend.batch_decode(getattr(output, "sequences", output), skip_special_tokens=True)

    return transcribe


def faster_reference(model: str) -> tuple[str, Callable[[Floats], object]]:
    """Which dtype is faster depends on the processor."""
    contestants = {str(d): reference(model, d) for d in (torch.float32, torch.bfloat16)}
    clip, seconds = read_sample(), {}
    for name, transcribe in contestants.items():
        seconds[name] = min(timed(partial(transcribe, clip)) for _ in range(2))
        print(f"transformers in {name}: {seconds[name]:.2f} s for the built-in clip")
    name = min(seconds, key=seconds.__getitem__)
    return name, contestants[name]


def refinement_s(model: str, samples: Floats) -> float:
    """All that is done with a window's tokens, refinement included."""
    loaded, window = Model(prepare(Choice(model)), usable_cores()), Window(0, samples)
    (result,) = loaded.run(Job(model, Options(), (window,)))
    assemblers = [Assembler(model, loaded.manifest, Options()) for _ in range(9)]
    return median(timed(partial(assembler.add, window, result)) for assembler in assemblers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL, choices=catalogue())
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"{prepare(Choice(args.model))}; {processor()}")
    dtype, theirs = faster_reference(args.model)
    clips = {s: np.resize(read_sample(), s * SAMPLE_RATE) for s in SECONDS}
    refining_s, started = refinement_s(args.model, clips[30]), time.perf_counter()
    with running_server("--model", args.model) as server:
        print(f"ready from a warm cache in {time.perf_counter() - started:.1f} s")
        for seconds, clip in clips.items():
            contestants = partial(server.transcribe, sndfile(clip)), partial(theirs, clip)
            rounds = [list(map(timed, contestants)) for _ in range(1 + args.rounds)]
            ours_s, theirs_s = np.median(rounds[1:], axis=0)
            print(
                f"{seconds} s: Wordspan {ours_s:.2f} s ({seconds / ours_s:.1f} times real time), "
                f"transformers in {dtype} {theirs_s:.2f} s: {theirs_s / ours_s:.2f} times as fast"
            )
            if seconds == 30:
                print(f"refinement: {1000 * refining_s:.0f} ms, {refining_s / ours_s:.1%} of that")
        print(f"a worker's peak memory: {peak_memory_mb(server.workers()[0]['pid']):.0f} MB")


if __name__ == "__main__":
    main()
