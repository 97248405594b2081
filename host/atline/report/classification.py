"""The classifier's report."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from atline.blocks import Block, Conclusion, Grid, Heading, Plot, Text
from atline.classification.checks import Permutation
from atline.classification.fitting import Classification
from atline.parts import Floats
from atline.report import BLUE, GREY, RED
from atline.report.conformity import MOST_LISTED, confused, roc_plot
from atline.report.spectra import along_axis
from atline.summary import describe_model


def _conclusion(made: Classification) -> Conclusion:
    found = made.file.model.header["classifier"]["validation"]
    if not made.predictive:
        return Conclusion("Do not use this model. It does no better than chance.", good=False)
    return Conclusion(
        f"Expect the right class for {1 - found['error']:.0%} of spectra of these classes. "
        f"{found['unsure']:.0%} will be marked unsure, and {found['sure_but_wrong']:.1%} will be "
        "wrong without that mark. Confirm this on new samples, with atline validate.",
        good=True,
    )


def _along(title: str, made: Classification, curves: dict[str, Floats], **how: Any) -> Plot:
    """Curves on the treated axis, or for discrete variables a group of points at each."""

    def draw(axes: Any) -> None:
        x = along_axis(axes, how["channels"], made.file.model.unit)
        for name, values in curves.items():
            used = (values != how.get("level")) | (not how["points"])
            axes.plot(x[used], values[used], "o" if how["points"] else "-", lw=1, label=name)
        if "level" in how:
            axes.axhline(how["level"], color=GREY, linewidth=0.8)
            axes.update_datalim([(x[0], how["level"]), (x[-1], how["level"])])
            axes.autoscale_view()
        axes.set(ylabel=how["label"], yscale=how.get("scale", "linear"))
        if len(curves) <= MOST_LISTED:
            axes.legend()

    return Plot(title, draw, how["caption"], wide=True)


def _means(made: Classification, classes: list[str]) -> Plot:
    rows = made.rows
    standard = (rows.readings - rows.readings.mean(0)) / (rows.readings.std(0) + 1e-300)
    means = {name: standard[rows.labels == label].mean(0) for label, name in enumerate(classes)}
    return _along(
        "Class means",
        made,
        means,
        channels=rows.axis.channels,
        points=rows.axis.discrete,
        label="SDs from the overall mean",
        caption="Where the classes differ, before any pretreatment.",
    )


def _function(made: Classification, classes: list[str]) -> Iterator[Plot]:
    fit = made.fit
    if fit.weights is None:
        return
    effects = fit.weights * fit.spreads
    if len(classes) == 2:
        curves = {f"{classes[1]} against {classes[0]}": effects[1] - effects[0]}
    else:
        names = [f"{name} against the average class" for name in classes]
        curves = dict(zip(names, effects - effects.mean(0), strict=True))
    how = {"channels": fit.axis.channels, "points": fit.axis.discrete or "variables" in fit.chosen}
    caption = "For a rise of one SD in one treated channel, with the others held still."
    if made.file.model.header["about"]["method"] == "logit":
        odds = {name: np.exp(np.clip(values, -50, 50)) for name, values in curves.items()}
        how |= {"level": 1, "scale": "log", "label": "Odds ratio", "caption": caption}
        yield _along("Odds ratios", made, odds, **how)
    else:
        how |= {"level": 0, "label": "Change in log odds", "caption": caption}
        yield _along("Discriminant function", made, curves, **how)


def _permutations(test: Permutation) -> Plot:
    def draw(axes: Any) -> None:
        axes.hist(100 * test.shuffled, 15, color=BLUE, alpha=0.7, label="shuffled labels")
        axes.axvline(100 * test.error, color=RED, label="true labels")
        axes.set(xlabel="Lowest cross-validated error (%)", ylabel="Shuffles")
        axes.legend()

    caption = "Each error is the best over the method's settings, so all are a little flattering."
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
    yield from _function(made, classes)
