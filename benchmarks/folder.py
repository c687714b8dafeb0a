"""A folder of 200 recordings in one command, against 16 clients of a server. Linux only.

.venv/bin/python benchmarks/folder.py --corpus manifest.jsonl
"""

import argparse
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from machine import processor
from speed import running_server, sndfile, utterances

FILES, CLIENTS = 200, 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    pool = utterances(parser.parse_args().corpus)
    files = [sndfile(clip.samples, kind="FLAC") for clip in islice(cycle(pool), FILES)]
    print(processor())
    with TemporaryDirectory() as folder, running_server() as server:
        for index, content in enumerate(files):
            (path := Path(folder, str(index % 7), f"{index}.flac")).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        server.wait_for_all_workers()
        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(server.transcribe, files))
        served = time.perf_counter()
        command = [sys.executable, "-m", "wordspan", "transcribe", folder, "--format", "srt"]
        subprocess.run([*command, "--output-dir", f"{folder}/out"], check=True, capture_output=True)
        share = (served - started) / (time.perf_counter() - served)
    print(f"With its start, the command reaches {share:.0%} of the server's throughput.")


if __name__ == "__main__":
    main()
