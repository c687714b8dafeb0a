"""Timing a known text by CTC forced alignment. `forced.py` puts the steps together."""
