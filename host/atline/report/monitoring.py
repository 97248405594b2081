"""The control charts, and their advice in words."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from atline.report import AMBER, BLUE, GREEN, GREY, RED
from atline.report.blocks import Block, Conclusion, Facts, Json, Note, Plot, Text
from atline.routine.monitoring import (
    ACTION_SEPS,
    LEAVE,
    RECENT_RESULTS,
    USUAL_OUTLIERS,
    WARNING_SEPS,
    Chart,
    Monitoring,
)


def _chart(name: str, chart: Chart) -> Plot:
    def draw(axes: Any) -> None:
        x = np.arange(1, len(chart.differences) + 1)
        axes.axhline(0, color=GREY, linewidth=0.8)
        for seps, colour in ((WARNING_SEPS, AMBER), (ACTION_SEPS, RED)):
            axes.axhline(seps * chart.sep, color=colour, linewidth=0.8, label=f"± {seps} SEP")
            axes.axhline(-seps * chart.sep, color=colour, linewidth=0.8)
        axes.fill_between(x, -chart.ewma_limit, chart.ewma_limit, color=GREEN, alpha=0.12, lw=0)
        axes.plot(x, chart.differences, ".-", color=BLUE, linewidth=0.6)
        axes.plot(x, chart.ewma, color=GREEN, label="EWMA, and its band")
        fires = np.any(list(chart.signals.values()), 0)
        axes.plot(
            x[fires], chart.differences[fires], "o", mfc="none", color=RED, label="a rule fires"
        )
        axes.set(xlabel="Sample, in order of measurement", ylabel="Laboratory − device")
        axes.locator_params("x", integer=True)
        axes.figure.legend(loc="outside upper right", ncols=4, frameon=False)

    return Plot(name, draw, f"SEP is {chart.sep:.3g}. Outliers are not charted.", wide=True)


def _outlier_rate(found: Monitoring) -> Plot:
    def draw(axes: Any) -> None:
        window = np.ones(min(RECENT_RESULTS, max(len(found.outliers) // 4, 1)))
        rate = np.convolve(found.outliers, window, "valid") / len(window)
        axes.plot(np.arange(len(rate)) + len(window), 100 * rate, color=BLUE)
        axes.axhline(100 * USUAL_OUTLIERS, color=GREY, linestyle="--")
        axes.set(xlabel="Result", ylabel=f"Outliers in the last {len(window)} (%)")
        axes.set_ylim(bottom=-0.5)

    return Plot("Outlier rate", draw, "Up to the dashed line is usual.", wide=True)


def monitoring_report(found: Monitoring) -> Iterator[Block]:
    yield Conclusion(f"{found.action.capitalize()}.", good=found.action == LEAVE)
    advice = {name: chart.advice for name, chart in found.charts.items()}
    everything = {**advice, "Outliers": found.outlier_advice}
    yield Facts({name: f"{each.action}: {each.why}" for name, each in everything.items()})
    for name, each in advice.items():
        if each.bias is not None:
            yield Text(
                f"Find the cause first. Then set the bias of {name} to {each.bias:+.3g} with "
                "atline-device adjust; it replaces any earlier bias or slope."
            )
    yield from map(Note, found.notes)
    yield from (_chart(name, chart) for name, chart in found.charts.items())
    if len(found.outliers):
        yield _outlier_rate(found)


def monitoring_summary(found: Monitoring) -> Json:
    charts = {
        name: asdict(chart.advice)
        | {"sep": chart.sep, "samples": chart.samples, "differences": chart.differences}
        for name, chart in found.charts.items()
    }
    outliers = asdict(found.outlier_advice)
    return {
        "action": found.action,
        "constituents": charts,
        "outliers": outliers,
        "notes": found.notes,
    }
