"""What the emitter and the session agree on. Bundles hold these names, so they never change."""

PACKING_DOMAIN = "wordspan.packing"
"""Of a graph whose inputs may hold several windows, end to end."""
LENGTHS = "lengths"
"""The input that gives each window's rows, where the graph needs to know."""
