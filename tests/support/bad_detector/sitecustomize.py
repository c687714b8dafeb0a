"""On `PYTHONPATH`, this makes Silero crash in whichever process follows a stream with it.

With `$SILERO=deaf` it takes nothing for speech instead.
"""

import os
import signal

from wordspan.audio import vad


def score(detectors, stream, chunks):
    if os.environ.get("SILERO") != "deaf":
        os.kill(os.getpid(), signal.SIGILL)
    return [0.0] * len(chunks)


vad.StreamVads.score = score
