"""The conformity report."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from atline.conformity.fitting import Conformity
from atline.modelfile.others import OtherProduct
from atline.preparation.parts import Floats
from atline.report import BLUE, GREY, RED
from atline.report.blocks import Block, Conclusion, Grid, Heading, Plot
from atline.report.drawing import along_axis, logarithmic, roc_plot
from atline.report.model import describe_model
from atline.support.wording import Sentence, listing
from atline_shared import Model
from atline_shared.errors import Option
from atline_shared.gate import Gate

MOST_LISTED = 10  # It was chosen by eye.


def confused(others: Sequence[OtherProduct]) -> Iterator[Conclusion]:
    if names := [product.name for product in others if product.confused]:
        yield Conclusion(f"Do not use this model where {listing(names)} may turn up.", good=False)


def _band(model: Model, readings: Floats, rejected: Floats) -> Plot:
    def draw(axes: Any) -> None:
        x = along_axis(axes, model.channels, model.unit)
        low, high = readings.min(0), readings.max(0)
        axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0, label="range")
        axes.plot(x, np.median(readings, 0), color=BLUE, linewidth=1, label="median")
        for place, reading in enumerate(rejected):
            label = None if place else "rejected when held out"
            axes.plot(x, reading, color=RED, linewidth=0.6, label=label)
        axes.set_ylabel("Reading")
        axes.legend()

    caption = "The gate judges shape too, so a spectrum inside the range can still fail."
    return Plot("The accepted material", draw, caption, wide=True)


def _scores(gate: Gate, own: Floats, others: Sequence[OtherProduct]) -> Plot:
    def draw(axes: Any) -> None:
        series = [own, *(product.scores[np.isfinite(product.scores)] for product in others)]
        for place, scores in enumerate(series):
            across = place + np.linspace(-0.35, 0.35, len(scores))
            axes.scatter(across, scores, 10, RED if place else BLUE, alpha=0.6, linewidths=0)
        axes.axhline(gate.limit, color=GREY, linestyle="--")
        if gate.method in ("abd", "simca"):
            logarithmic(axes)
        labels = ["own, held out", *(product.name for product in others)]
        axes.set_xticks(range(len(series)), labels, rotation=60 * (len(series) > 5))
        axes.set_ylabel("Score")

    caption = "Each product in file order. Above the dashed limit is a fail."
    return Plot("Scores", draw, caption, wide=not others)


def conformity_report(made: Conformity) -> Iterator[Block]:
    model, scores, readings = made.model, made.gate.held_out, made.training.readings
    gate = model.gate
    assert gate
    yield from confused(made.others)
    if made.fit_for_use:
        own = (
            f"The model accepted {np.mean(scores <= gate.limit):.0%} of its own material, held "
            f"out by {made.training.grouped_by}, and "
        )
        tested = own + "it rejects the other products that it was shown."
        untested = own + "whether it rejects other products is untested: add "
        text = tested if made.others else Sentence(untested, Option("others"), ".")
        yield Conclusion(text, good=True)
    yield Heading("The model")
    yield from describe_model(model)
    yield Heading("The spectra")
    order = np.argsort(-scores)[: min(np.sum(scores > gate.limit), MOST_LISTED)]
    yield _band(model, readings, readings[made.gate.rows[order]])
    yield _scores(gate, scores, made.others)
    if made.others:
        curves = {product.name: (product.scores, scores) for product in made.others}
        yield roc_plot(curves, "Own material rejected", "Other product rejected")
    if len(order):
        samples = made.training.table.samples
        rows = [[samples[made.gate.rows[row]], f"{scores[row]:.2f}"] for row in order]
        yield Grid(["Rejected when held out", f"Score (limit {gate.limit:.2f})"], rows)
