"""Live streams: PCM in; turns, partials and finals out. Knows nothing of any protocol."""
