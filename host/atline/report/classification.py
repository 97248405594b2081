"""The classifier's report."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from atline.classification.chance import Permutation
from atline.classification.fitting import Classification
from atline.preparation.parts import Floats
from atline.report import BLUE, GREY, RED
from atline.report.blocks import Block, Conclusion, Grid, Heading, Plot, Text
from atline.report.conformity import MOST_LISTED, confused
from atline.report.drawing import MOST_IN_LEGEND, along_axis, legend_beside, logarithmic, roc_plot
from atline.report.model import describe_model


def _conclusion(made: Classification) -> Conclusion:
    found = made.file.model.header["classifier"]["validation"]
    held = 1 - found["likeness"]["held_out_accepted"]
    if not made.predictive:
        return Conclusion("Do not use this model. It does no better than chance.", good=False)
    return Conclusion(
        f"Expect the right class for {1 - found['error']:.0%} of spectra of these classes. "
        f"{found['unsure']:.0%} will be marked unsure, and {found['sure_but_wrong']:.1%} will be "
        f"wrong without that mark. About {held:.0%} will be held as unlike their class. "
        "Confirm this on new samples, with atline validate.",
        good=True,
    )


def _trace(axes: Any, x: Floats, curves: dict[str, Floats], points: bool) -> None:
    for name, values in curves.items():
        axes.plot(x, values, "o" if points else "-", linewidth=1, label=name)
    if len(curves) <= MOST_IN_LEGEND:
        legend_beside(axes)


def _means(made: Classification, classes: list[str]) -> Plot:
    def draw(axes: Any) -> None:
        rows = made.rows
        standard = (rows.readings - rows.readings.mean(0)) / (rows.readings.std(0) + 1e-300)
        means = {name: standard[rows.labels == k].mean(0) for k, name in enumerate(classes)}
        x = along_axis(axes, rows.axis.channels, made.file.model.unit)
        _trace(axes, x, means, rows.axis.discrete)
        axes.set_ylabel("SDs from the overall mean")

    caption = "Where the classes differ, before any pretreatment."
    return Plot("Class means", draw, caption, wide=True)


def _function(made: Classification, classes: list[str], weights: Floats) -> Plot:
    fit, model = made.fit, made.file.model
    odds = fit.chosen.get("method", model.header["about"]["method"]) == "logit"
    spreads, axis = fit.treated(made.rows.readings).std(0), fit.treated.axis
    effects = np.where(weights.any(0), weights * spreads, np.nan)
    if len(classes) == 2:
        against, curves = classes[0], {classes[1]: effects[1] - effects[0]}
    else:
        against = "the average class"
        curves = dict(zip(classes, effects - effects.mean(0), strict=True))
    if odds:
        curves = {name: np.exp(np.clip(values, -50, 50)) for name, values in curves.items()}

    def draw(axes: Any) -> None:
        x = along_axis(axes, axis.channels, model.unit)
        axes.plot(x[[0, -1]], [float(odds)] * 2, color=GREY, linewidth=0.8)
        _trace(axes, x, curves, axis.discrete or "variables" in fit.chosen)
        axes.set_ylabel("Odds ratio" if odds else "Change in log odds")
        if odds:
            logarithmic(axes)

    caption = f"Against {against}, when one treated channel rises by its SD and the rest stay."
    return Plot("Odds ratios" if odds else "Discriminant function", draw, caption, wide=True)


def _permutations(test: Permutation) -> Plot:
    def draw(axes: Any) -> None:
        bins = np.linspace(0, 100 * test.shuffled.max() + 1, 40).tolist()
        axes.hist(100 * test.shuffled, bins, color=BLUE, alpha=0.7, label="shuffled labels")
        axes.axvline(100 * test.error, color=RED, label="true labels")
        axes.set(xlabel="Lowest cross-validated error (%)", ylabel="Shuffles")
        axes.legend()

    caption = "Each error is the best of a few simple rules, and is not the model's own."
    return Plot(f"Permutation test: p = {test.p:.2g}", draw, caption)


def _mistakes(made: Classification, classes: list[str]) -> Iterator[Grid]:
    given, sure = made.held_out.argmax(1), made.held_out.max(1)
    wrong = np.flatnonzero(given != made.rows.labels)
    samples = made.training.table.samples
    rows = [
        [samples[row], classes[made.rows.labels[row]], classes[given[row]], f"{sure[row]:.2f}"]
        for row in wrong[np.argsort(-sure[wrong])][:MOST_LISTED]
    ]
    if rows:
        yield Grid(["Surest mistakes", "Labelled", "Given", "Probability"], rows)


def classification_report(made: Classification) -> Iterator[Block]:
    classes, labels = made.file.model.header["classifier"]["classes"], made.rows.labels
    yield from confused(made.others)
    yield _conclusion(made)
    yield Heading("The model")
    yield from describe_model(made.file.model)
    yield Heading("Cross-validation")
    yield Text("Each result comes from a model made, and tuned, without that sample's group.")
    curves = {
        name: (made.held_out[labels == label, label], made.held_out[labels != label, label])
        for label, name in enumerate(classes)
        if label or len(classes) > 2
    }
    yield roc_plot(curves, "Other classes taken for this one", "This class found")
    yield _permutations(made.permutation)
    yield from _mistakes(made, classes)
    yield Heading("What tells the classes apart")
    yield _means(made, classes)
    if made.fit.weights is not None:
        yield _function(made, classes, made.fit.weights)
