"""On `PYTHONPATH`, this makes a small Cohere checkpoint slow, as the real one is.

Each lane takes `$LANE_S` seconds, and each batch adds its count of lanes to the file `$LANES_LOG`.
"""

import os
import sys
import time

if "wordspan.processes.isolation" in " ".join(sys.orig_argv):
    from wordspan.families.attention.decoder import Decoder

    start = Decoder.__init__

    def slow_start(self, resources, encoded):
        with open(os.environ["LANES_LOG"], "a") as log:
            print(len(encoded), file=log)
        time.sleep(float(os.environ["LANE_S"]) * len(encoded))
        start(self, resources, encoded)

    Decoder.__init__ = slow_start
