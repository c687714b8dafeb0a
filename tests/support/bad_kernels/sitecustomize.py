"""On `PYTHONPATH`, this makes each kernel die, as on a processor that lacks an instruction."""

import signal

from wordspan.backends.native import team

team.call = lambda *fields: signal.raise_signal(signal.SIGILL)
