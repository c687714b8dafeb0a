"""Whole chapters, live against the same audio as a file."""

import jiwer
import numpy as np
import pytest
import soxr

from support.live import stream, text_of
from support.media import sndfile
from support.models import PARAKEET
from support.servers import running_server
from support.speech import CHAPTERS, chapter_of, plain, word_errors

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["granite-5-ctc", PARAKEET])
def served(request):
    with running_server("--model", request.param) as server:
        server.files = {
            name: server.transcribe(sndfile(np.concatenate(chapter_of(name)[1])))["words"]
            for name in CHAPTERS
        }
        yield server


def start_errors_s(ours, theirs):
    """Of the words that both have."""
    spelt = (" ".join("".join(plain(w["word"])) or "_" for w in words) for words in (ours, theirs))
    [chunks] = jiwer.process_words(*spelt).alignments
    return [
        abs(ours[c.ref_start_idx + i]["start"] - theirs[c.hyp_start_idx + i]["start"])
        for c in chunks
        if c.type == "equal"
        for i in range(c.ref_end_idx - c.ref_start_idx)
    ]


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_live_finals_are_as_good_as_the_files_words(served, chapter, rate):
    text, clips = chapter_of(chapter)
    live = stream(served, soxr.resample(np.concatenate(clips), 16_000, rate), rate)
    file = served.files[chapter]
    live_wer, file_wer = (
        100 * word_errors(text, text_of(w)) / len(plain(text)) for w in (live, file)
    )
    start_ms = 1000 * np.mean(start_errors_s(live, file))
    print(
        f"\nWER {live_wer:.2f} live and {file_wer:.2f} as a file; starts within {start_ms:.1f} ms"
    )
    assert abs(live_wer - file_wer) <= 1.0
    assert start_ms <= 60
