"""The bar chart of docs/performance.md."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

COLOURS = {"Wordspan": "#0969da", "transformers": "#8c959f", "faster-whisper": "#d4a72c"}

Speeds = Mapping[str, Mapping[int, float]]
"""Times real time, by contestant and by the clip's seconds."""


def draw(speeds: Mapping[str, Speeds], limits: Mapping[str, float], path: Path) -> None:
    """A panel for each model."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure((4.5 * len(speeds), 3.2), layout="constrained")
    (panels,) = figure.subplots(1, len(speeds), sharey=True, squeeze=False)
    for panel, (model, contestants) in zip(panels, speeds.items(), strict=True):
        for index, (name, by_length) in enumerate(contestants.items()):
            places = np.arange(len(by_length)) + 0.28 * (index - 1)
            colour = COLOURS[name.split()[0]]
            bars = panel.bar(places, by_length.values(), 0.26, color=colour, label=name)
            panel.bar_label(bars, fmt="%.1f")
        panel.axhline(limits[model], color="#cf222e", linestyle="--", label="the machine's limit")
        panel.set_xticks(range(len(by_length)), [f"{seconds} s" for seconds in by_length])
        panel.set_title(model)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("times real time")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
