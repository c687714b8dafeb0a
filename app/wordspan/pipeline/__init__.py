"""The runner, its sinks, and the public `Transcriber`. Start at `runner.py`."""
