"""Plots of predicted against laboratory values."""

from typing import Any

from atline.preparation.parts import Floats, Mask
from atline.report import BLUE, GREY, RED
from atline.report.blocks import Plot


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
