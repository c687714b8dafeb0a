"""From a name to a model that works on this machine: candidates, self-check and fallback."""
