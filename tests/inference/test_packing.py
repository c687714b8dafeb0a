"""A window's answer is the same to the bit, whatever its company and its threads."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import psutil
import pytest

from support.media import sndfile, speech
from support.models import CPU_RUNTIMES, PARAKEET
from support.servers import running_server
from wordspan.audio.windows import Window
from wordspan.inference.batch import WindowBatch, run_batch
from wordspan.inference.packing import Packer, run_together
from wordspan.inference.recognition import Recognition
from wordspan.options import DEFAULT_MODEL, Options


def clips(count, longest_s, seed=0):
    rng, audio = np.random.default_rng(seed), speech(repeats=8)
    return [
        audio[rng.integers(80_000) :][: rng.integers(2000, longest_s * 16_000)]
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    "fixture",
    [
        "transcriber",
        "parakeet_transcriber",
        "onnx_transcriber",
        pytest.param("onnx_parakeet_transcriber", marks=pytest.mark.slow),
    ],
)
def test_packed_batches_give_what_they_do_alone_in_fewer_passes(fixture, request, monkeypatch):
    def run_each(packer, members, run_each=Packer.run_each):
        sizes.append(len(members))
        return run_each(packer, members)

    def run(threads, works):
        found = copy_context().run(run_together, {"model": model}, threads, works)
        return [hypothesis.tokens for (hypothesis,) in found]

    model, sizes = request.getfixturevalue(fixture)._model, []
    options = map(Options.parse, [{}, {"language": "en"}, {"keywords": "plays"}, {}, {}])
    pairs = zip(options, [*clips(4, 4), speech(repeats=3)[:170_000]], strict=True)
    works = [
        (run_batch, (WindowBatch(Recognition("model", o), (Window(0, clip),)),))
        for o, clip in pairs
    ]
    alone = [run(2, [work])[0] for work in works]
    monkeypatch.setattr(Packer, "run_each", run_each)
    assert run(1, works) == alone
    assert all(alone)
    assert sizes[0] == len(works)
    # A transducer's steps are packed too.
    assert sizes.count(len(works)) > 1 or model.spec.traits.can_align


@pytest.mark.slow
@pytest.mark.parametrize("model", [DEFAULT_MODEL, PARAKEET])
@pytest.mark.parametrize("runtime", CPU_RUNTIMES)
def test_files_get_the_same_bodies_alone_and_among_16_other_clients(model, runtime):
    def send(audio):
        return server.client.post("/transcribe", content=audio).raise_for_status().content

    files, others = (list(map(sndfile, [*clips(n, 5, n), *clips(1, 35, n)])) for n in (12, 40))
    with (
        running_server("--model", model, "--runtime", runtime) as server,
        ThreadPoolExecutor(17) as clients,
    ):
        server.wait_for_all_workers()
        alone = list(map(send, files))
        order = np.random.default_rng(0).permutation(len(files + others))
        crowded = dict(
            zip(order, clients.map(send, [(files + others)[i] for i in order]), strict=True)
        )
        if psutil.LINUX:
            maps = [psutil.Process(worker["pid"]).memory_maps() for worker in server.workers()]
            shared = {"onnx": "/packed-", "native": "-native-"}[runtime]
            assert all(any(shared in area.path and area.rss > 3e8 for area in own) for own in maps)
    assert [crowded[index] for index in range(len(files))] == alone
