"""The pipeline, run in supervised child processes. Knows nothing of HTTP."""
