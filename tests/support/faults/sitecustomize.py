"""On `PYTHONPATH`, this gives the server's children the faults that real ones may have.

When a language is named, a worker dies on any short window but the first. It can't load while the
file `$FAULTS_LOCK` exists. A decoder dies on a file that starts with FATAL, and at the end of one
at 11,025 Hz. It never returns from one that starts with STUCK, and is slow to open one that ends
with TARDY.
"""

import os
import sys
import threading
import time
from dataclasses import replace

if "wordspan.processes.isolation" in " ".join(sys.orig_argv):
    from wordspan.errors import ModelError
    from wordspan.inference import batch
    from wordspan.loading import check
    from wordspan.serving import decoder

    def load_warm(*args, load=check.load_warm):
        if os.path.exists(os.environ["FAULTS_LOCK"]):
            raise ModelError("The weights are out of reach.")
        return load(*args)

    def run_batch(models, batch, run=batch.run_batch):
        if batch.task.options.language and batch.windows[0].start > 16_000 and batch.audio_s < 8:
            os._exit(9)
        return run(models, batch)

    def open_recording(file, track, open_recording=decoder.open_recording):
        size = os.fstat(file.fileno()).st_size
        head, tail = os.pread(file.fileno(), 5, 0), os.pread(file.fileno(), 5, max(size - 5, 0))
        if head == b"FATAL":
            os._exit(9)
        if head == b"STUCK":
            threading.Event().wait()
        if tail == b"TARDY":
            time.sleep(1)
        return open_recording(file, track=track)

    def send_windows(thread, recording, send_windows=decoder._DecodingThread._send_windows):
        def fatal_blocks():
            yield from recording.blocks
            os._exit(9)

        is_fatal = recording.sample_rate == 11_025
        send_windows(thread, replace(recording, blocks=fatal_blocks()) if is_fatal else recording)

    check.load_warm, batch.run_batch = load_warm, run_batch
    decoder.open_recording = open_recording
    decoder._DecodingThread._send_windows = send_windows
