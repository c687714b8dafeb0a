"""What the runner decides for every interface, on made-up hypotheses."""

from pathlib import Path

import numpy as np
import pytest

from support.models import COHERE, PARAKEET
from support.tokens import FRAME, Replay, assemble, tokens
from wordspan.audio.reader import AudioInfo
from wordspan.audio.windows import Window
from wordspan.bundles.bundle import Bundle
from wordspan.bundles.source import catalogue
from wordspan.families.base import Hypothesis
from wordspan.options import DEFAULT_MODEL, Options
from wordspan.pipeline.executor import run_sync
from wordspan.pipeline.runner import Runner
from wordspan.warnings import Kind, TranscriptWarning

GERMAN = tokens(" Das", " ist", " ein", " schöner", " Tag", probability=0.99)
BUNDLES = {name: Bundle(name, manifest, Path()) for name, manifest in catalogue().items()}


class Recorded(Replay):
    """Gives each of its windows, which lie a second apart, the same hypothesis. Keeps the work."""

    def __init__(self, lengths, hypothesis, served=BUNDLES):
        windows = [Window(16_000 * i, np.zeros(n, np.float32)) for i, n in enumerate(lengths)]
        super().__init__(dict.fromkeys(windows, hypothesis), AudioInfo(16_000, 10**6))
        self.bundles, self.batches, self.reports = [BUNDLES[name] for name in served], [], []

    async def map(self, batches, priority):
        async for batch in batches:
            self.batches.append(batch)
            for window in batch.windows:
                yield window, self.hypotheses[window]

    def transcribe(self, model, **options):
        async def report(progress):
            self.reports.append(progress)

        return run_sync(Runner(self, BUNDLES[model], Options(**options)).transcribe(self, report))


def test_the_request_comes_before_the_tag_and_the_tag_before_the_text():
    assert assemble((0, GERMAN), tag="fr", language="it").language == "it"
    assert assemble((0, GERMAN), tag="fr").language == "fr"
    assert assemble((0, GERMAN)).language == "de"


def test_among_several_languages_the_text_decides():
    assert assemble((0, GERMAN), tag="fr", language="fr", languages=("fr", "de")).language == "de"


def test_no_words_have_no_language():
    assert assemble((0, [])).language is None


@pytest.mark.parametrize(
    ("model", "language", "served", "retimer"),
    [
        (COHERE, "en", BUNDLES, DEFAULT_MODEL),
        (COHERE, "ja", BUNDLES, DEFAULT_MODEL),
        (COHERE, "ko", BUNDLES, None),
        (COHERE, "en", [COHERE, PARAKEET], None),
        (PARAKEET, "en", BUNDLES, None),
    ],
)
def test_attention_is_retimed_by_a_ctc_model_that_has_the_language(
    model, language, served, retimer
):
    executor = Recorded([FRAME], Hypothesis([]), served)
    executor.transcribe(model, language=language)
    assert [batch.task.retimer for batch in executor.batches] == [retimer]


@pytest.mark.parametrize(("model", "sizes"), [(COHERE, [4, 1]), (DEFAULT_MODEL, [1] * 5)])
def test_windows_with_audio_are_batched_as_the_model_takes_them_and_each_is_reported(model, sizes):
    executor = Recorded([8000, 0, 8000, 8000, 8000, 0, 8000], Hypothesis([]))
    executor.transcribe(model, language="en")
    assert [len(batch.windows) for batch in executor.batches] == sizes
    assert [progress.done_s for progress in executor.reports] == [0.5, 2.5, 3.5, 4.5, 6.5]


def test_a_segment_is_reported_once_no_later_window_can_change_it():
    executor = Recorded([8000] * 3, Hypothesis(tokens(".", " We", " are", " here")))
    result = executor.transcribe(DEFAULT_MODEL, language="en", spans="frames")
    assert result.text == "We are here. We are here. We are here"
    reported = [[s.to_segment().text for s in report.segments] for report in executor.reports]
    assert reported == [[], ["We are here."], ["We are here."]]


def test_a_windows_warning_says_where_it_lies():
    looping = Hypothesis([], warnings=(TranscriptWarning(Kind.REPEATS),))
    [warning] = Recorded([0, 8000], looping).transcribe(COHERE, language="en").warnings
    assert (warning.kind, warning.start_s, warning.end_s) == (Kind.REPEATS, 1.0, 1.5)
    assert str(warning).startswith("From 1.0 to 1.5 s, the model repeats itself")
