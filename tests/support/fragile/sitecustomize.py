"""On `PYTHONPATH`, this gives the server's children the faults that real ones may have.

When a language is named, a worker dies on any window but a stream's first. It can't load while the
file `$FRAGILE_LOCK` exists. A decoder dies on a file that starts with FATAL, and some turns into
one that ends with it.
"""

import os
import sys
import time

if "wordspan.child" in " ".join(sys.orig_argv):
    from wordspan.errors import ModelError
    from wordspan.pool import decoder
    from wordspan.pool.models import Models

    load, run, open_recording = Models.__init__, Models.run, decoder.open_recording

    def fragile_load(self, *args):
        if os.path.exists(os.environ["FRAGILE_LOCK"]):
            raise ModelError("The weights are out of reach.")
        load(self, *args)

    def fragile_run(self, job):
        if job.options.language and job.windows[0].start > 16_000:
            os._exit(9)
        return run(self, job)

    def fragile_open(file):
        if os.pread(file.fileno(), 5, 0) == b"FATAL":
            os._exit(9)
        return open_recording(file)

    def fragile_items(reading, file, items=decoder._items):
        if os.pread(file.fd, 5, max(os.fstat(file.fd).st_size - 5, 0)) == b"FATAL":
            for _ in range(2):
                yield time.sleep(1.5 * decoder.TURN_S)
            os._exit(9)
        yield from items(reading, file)

    decoder._items = fragile_items
    Models.__init__, Models.run, decoder.open_recording = fragile_load, fragile_run, fragile_open
