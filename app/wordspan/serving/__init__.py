"""The pipeline's executor and sources, in supervised child processes. Knows nothing of HTTP."""
