"""Pieces of plots that several reports share."""

from typing import Any

from atline.classification.roc import area_under_roc, roc_curve
from atline.preparation.parts import Floats
from atline.report import GREY
from atline.report.blocks import Plot

MOST_IN_LEGEND = 10  # It was chosen by eye: a longer legend crowds out its plot.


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
