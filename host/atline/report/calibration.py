"""The calibration report."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from atline.calibration.assessment import Assessment
from atline.calibration.fitting import Calibration
from atline.data import Table
from atline.preparation.linalg import evenly_spaced
from atline.report import BLUE, GREY, RED
from atline.report.blocks import Block, Conclusion, Grid, Heading, Plot, Text
from atline.report.drawing import agreement_plots, along_axis
from atline.report.fitness import Fitness, fitness_in_words
from atline.report.model import describe_model, ranking_table
from atline_shared.constituent import Constituent
from atline_shared.header import ConstituentRecord

# These were chosen by eye, so that a page stays readable and quick to draw.
MOST_DRAWN = 120
MOST_LISTED, MOST_SUSPECTS = 5, 50


def _conclusion(constituent: Constituent, record: ConstituentRecord) -> Conclusion:
    name, text, unit = constituent.name, constituent.text, f" {constituent.unit}".rstrip()
    use = fitness_in_words(name, record)
    if not record["predictive"]:
        verdict = "These spectra tell little or nothing more than the average does."
        return Conclusion(f"Do not use this model for {name}. {verdict} {use}", good=False)
    low, high = constituent.range or (0, 0)
    caution = " It is provisional: add samples before relying on it." * record["provisional"]
    widths = [(constituent.half_width or 0) * constituent.equation.widening(x) for x in (low, high)]
    within = " to ".join(dict.fromkeys(map(text, widths)))  # On a root's scale, the two differ.
    return Conclusion(
        f"{use} From {text(low)} to {text(high)}{unit}, expect 19 in 20 results to be within "
        f"{within} of the laboratory's.{caution} Confirm this on new samples, with "
        "atline validate.",
        good=Fitness.of(record).quantitative,
    )


def _spectra(table: Table, name: str, found: Assessment) -> Plot:
    def draw(axes: Any) -> None:
        from matplotlib.collections import LineCollection

        rows = np.argsort(found.rows.values)[evenly_spaced(len(found.rows.values), MOST_DRAWN)]
        x = along_axis(axes, table.channels, table.unit)
        curves = [np.c_[x, reading] for reading in found.rows.readings[rows]]
        lines = LineCollection(curves, array=found.rows.values[rows], linewidths=0.6)
        axes.add_collection(lines)
        axes.autoscale()
        axes.set_ylabel("Reading")
        axes.figure.colorbar(lines, label=name, pad=0.01)

    return Plot("Spectra", draw, f"Up to {MOST_DRAWN}, coloured by {name}.", wide=True)


def _coefficients(table: Table, name: str, found: Assessment) -> Plot:
    def draw(axes: Any) -> None:
        x, slopes = along_axis(axes, table.channels, table.unit), found.sensitivities
        axes.axhline(0, color=GREY, linewidth=0.8)
        if table.discrete or "channels" in found.fit.chosen:
            used = np.abs(slopes) > 1e-6 * np.abs(slopes).max()
            axes.stem(x[used], slopes[used], basefmt=" ")
        else:
            axes.plot(x, slopes, linewidth=1)
        axes.set_ylabel(f"Change in {name} for a unit of reading")

    caption = "The model's slope at a typical spectrum. Large, jagged values amplify noise."
    return Plot(f"{name}: coefficients", draw, caption, wide=found.fit.errors_by_complexity is None)


def _complexity(name: str, found: Assessment) -> Iterator[Plot]:
    errors, chosen = found.fit.errors_by_complexity, found.fit.chosen
    if errors is None:
        return
    what = "Components" if "components" in chosen else "Channels"
    count = found.fit.complexity

    def draw(axes: Any) -> None:
        axes.plot(np.arange(1, len(errors) + 1), errors, ".-", color=BLUE)
        axes.plot(count, errors[count - 1], "o", color=RED, label="used")
        axes.axhline(found.rmse_of_mean, color=GREY, linestyle="--", label="guessing the mean")
        axes.set(xlabel=what, ylabel="RMSECV", ylim=(0, min(errors.max(), 2 * errors[0]) * 1.3))
        axes.locator_params("x", integer=True)
        axes.legend()

    caption = "This curve guided the choice, so it may be lower than the reported error."
    yield Plot(f"{name}: error against complexity", draw, caption)


def _largest_residuals(constituent: Constituent, found: Assessment, samples: list[str]) -> Grid:
    count = max(MOST_LISTED, min(int(found.distrusted.sum()), MOST_SUSPECTS))
    rows = np.lexsort((-np.abs(found.residuals), ~found.distrusted))[:count]
    figures = np.c_[found.rows.values, found.predicted, found.residuals]
    marks = np.where(found.distrusted, "suspect", "").tolist()
    cells = [[samples[row], *map(constituent.text, figures[row]), marks[row]] for row in rows]
    return Grid(["Largest residuals", "Laboratory", "Predicted", "Difference", ""], cells)


def calibration_report(calibration: Calibration) -> Iterator[Block]:
    model, table = calibration.file.model, calibration.training.table
    pairs = list(zip(model.constituents, calibration.assessments.values(), strict=True))
    for constituent, part in zip(model.constituents, model.header["constituents"], strict=True):
        yield _conclusion(constituent, part["validation"])
    yield Heading("The model")
    yield from describe_model(model, with_fitness=False)
    yield _spectra(table, pairs[0][0].name, pairs[0][1])
    for constituent, found in pairs:
        name = constituent.name
        yield Heading(name)
        yield Text("Each prediction below comes from a model made without that sample's group.")
        yield from agreement_plots(
            name, found.rows.values, found.predicted, found.distrusted, "suspect"
        )
        yield from _complexity(name, found)
        yield _coefficients(table, name, found)
        yield _largest_residuals(constituent, found, calibration.samples[name])
        if found.fit.ranking:
            yield ranking_table(name, dict(found.fit.ranking))
