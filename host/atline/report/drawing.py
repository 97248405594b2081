"""Pieces of plots that several reports share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from atline.classification.roc import area_under_roc, roc_curve
from atline.preparation.parts import Floats, Mask
from atline.report import BLUE, GREY, RED
from atline.report.blocks import Plot

MOST_IN_LEGEND = 10  # It was chosen by eye: a longer legend crowds out its plot.
AXIS_LABELS = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)"}
MOST_NAMES = 40  # along an axis. It was chosen by eye: more run into each other.


def along_axis(axes: Any, channels: Sequence[Any], unit: str) -> Floats:
    """Label the x axis, and give each channel's position on it."""
    if isinstance(channels[0], str):
        positions = np.arange(len(channels), dtype=float)
        if len(channels) <= MOST_NAMES:
            axes.set_xticks(positions, channels, rotation=60, ha="right")
        return positions
    axes.set_xlabel(AXIS_LABELS.get(unit, "Channel"))
    return np.array(channels)


def roc_plot(curves: dict[str, tuple[Floats, Floats]], x_label: str, y_label: str) -> Plot:
    """A ROC plot. Each curve is given the scores of the rows to find, and those of the rest."""

    def draw(axes: Any) -> None:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
        for name, scores in curves.items():
            axes.plot(*roc_curve(*scores), label=f"{name}: area {area_under_roc(*scores):.3f}")
        axes.set(xlabel=x_label, ylabel=y_label)
        if len(curves) <= MOST_IN_LEGEND:
            axes.legend(loc="lower right")

    return Plot("ROC", draw, "Every possible threshold. The dashed line is chance.")


def logarithmic(axes: Any) -> None:
    """A logarithmic y axis in plain numbers, as our pages do not typeset mathematics."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")


def legend_beside(axes: Any, title: str | None = None) -> None:
    axes.legend(title=title, loc="upper left", bbox_to_anchor=(1, 1))


def agreement_plots(
    name: str, reference: Floats, predicted: Floats, marked: Mask, mark: str
) -> list[Plot]:
    """Plots of predictions and of residuals. `marked` rows stand out, under the legend `mark`."""

    def points(axes: Any, x: Floats, y: Floats) -> None:
        axes.scatter(x[~marked], y[~marked], 12, BLUE, alpha=0.6, linewidths=0)
        if marked.any():
            axes.scatter(x[marked], y[marked], 26, RED, marker="x", label=mark)
            axes.legend()

    def against(axes: Any) -> None:
        axes.axline((reference.mean(),) * 2, slope=1, color=GREY, linewidth=0.8)
        points(axes, reference, predicted)
        axes.set(xlabel=f"Laboratory {name}", ylabel=f"Predicted {name}")

    def residuals(axes: Any) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        points(axes, predicted, reference - predicted)
        axes.set(xlabel=f"Predicted {name}", ylabel="Laboratory − predicted")

    return [
        Plot(f"{name}: predicted against reference", against, "The line is perfect agreement."),
        Plot(f"{name}: residuals", residuals, "Look for a bend, a funnel or stray points."),
    ]
