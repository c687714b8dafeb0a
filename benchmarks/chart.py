"""The bar chart of docs/performance.md."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

COLOURS = ("#0969da", "#8c959f", "#d4a72c", "#2da44e", "#8250df")  # Wordspan's is the first.
GROUP_WIDTH = 0.85

Speeds = Mapping[str, Mapping[int, float]]
"""Times real time, by contestant and by the clip's seconds."""


def draw(speeds: Mapping[str, Speeds], limits: Mapping[str, float], path: Path) -> None:
    """A panel for each model."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure((4.5 * len(speeds), 3.5), layout="constrained")
    (panels,) = figure.subplots(1, len(speeds), sharey=True, squeeze=False)
    for panel, (model, contestants) in zip(panels, speeds.items(), strict=True):
        for index, (name, by_length) in enumerate(contestants.items()):
            width = GROUP_WIDTH / len(contestants)
            places = np.arange(len(by_length)) + width * (index - (len(contestants) - 1) / 2)
            bars = panel.bar(places, by_length.values(), width, color=COLOURS[index], label=name)
            panel.bar_label(bars, fmt="%.1f", fontsize=7)
        panel.axhline(limits[model], color="#cf222e", linestyle="--", label="the machine's limit")
        panel.set_xticks(range(len(by_length)), [f"{seconds} s" for seconds in by_length])
        panel.set_title(model)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("times real time")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
