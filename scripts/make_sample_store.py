"""Writes the sample of this version of the job store, which every later release must open.

    .venv/bin/python scripts/make_sample_store.py

It has one job that is done, and one whose server was killed after its first window.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from wordspan.audio.sample import OTHER_VOICE, PATH, read_sample
from wordspan.jobs.store import VERSION

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from support.jobs import get, result, submit  # noqa: E402
from support.media import sndfile  # noqa: E402
from support.servers import running_server, wait_for  # noqa: E402


def main() -> None:
    folder = TESTS / "jobs" / "stores" / str(VERSION)
    folder.mkdir(parents=True)  # A released sample is never written again.
    voices = np.concatenate([np.pad(read_sample(), (0, 80_000)), read_sample(OTHER_VOICE)])
    with running_server("--data-dir", folder, "--workers", 1, "--threads", 1) as server:
        fields = {"key": "sample", "name": "sample.wav", "format": "srt", "line_width": 20}
        result(server, submit(server, PATH.read_bytes(), **fields))
        job_id = submit(server, sndfile(voices, kind="FLAC"), name="voices.flac", speakers="auto")
        wait_for(lambda: get(server, job_id)["done_s"])
        server.process.kill()
    shutil.rmtree(folder / "executors")
    (folder / "store.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
