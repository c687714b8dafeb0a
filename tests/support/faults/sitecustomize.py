"""On `PYTHONPATH`, this gives the server's children the faults that real ones may have.

When a language is named, a worker dies on any window but a stream's first. It can't load while the
file `$FAULTS_LOCK` exists. A decoder dies on a file that starts with FATAL, and some time slices
into one that ends with it.
"""

import os
import sys
import time

if "wordspan.processes.isolation" in " ".join(sys.orig_argv):
    from wordspan.errors import ModelError
    from wordspan.inference import job
    from wordspan.loading import check
    from wordspan.serving import decoder

    def load_warm(*args, load=check.load_warm):
        if os.path.exists(os.environ["FAULTS_LOCK"]):
            raise ModelError("The weights are out of reach.")
        return load(*args)

    def run_job(models, job, run=job.run_job):
        if job.task.options.language and job.windows[0].start > 16_000:
            os._exit(9)
        return run(models, job)

    def open_recording(file, track, open_recording=decoder.open_recording):
        if os.pread(file.fileno(), 5, 0) == b"FATAL":
            os._exit(9)
        return open_recording(file, track=track)

    def steps(request, file, steps=decoder._steps):
        if os.pread(file.fileno(), 5, max(os.fstat(file.fileno()).st_size - 5, 0)) == b"FATAL":
            for _ in range(2):
                time.sleep(1.5 * decoder.TIME_SLICE_S)
                yield decoder.Decoded()
            os._exit(9)
        yield from steps(request, file)

    check.load_warm, job.run_job = load_warm, run_job
    decoder.open_recording, decoder._steps = open_recording, steps
