"""Changing a finished transcript: names, numbers, fillers and hidden words. It needs no model."""
