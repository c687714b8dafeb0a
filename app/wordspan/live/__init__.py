"""The live engine: PCM in, turns and words out. Knows nothing of any protocol."""
