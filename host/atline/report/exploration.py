"""The exploration report. A terminal shows the same, without the plots."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np

from atline.exploration.anova import PERMUTATIONS, Anova
from atline.exploration.study import Study
from atline.exploration.variables import Variable, correlations
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Floats
from atline.report import BLUE, COLOURS, GREY, RED
from atline.report.blocks import Block, Facts, Grid, Heading, Json, Note, Plot, Text
from atline.report.drawing import along_axis, legend_beside
from atline.support.wording import listing
from atline_shared.channels import FEWEST_CURVE_CHANNELS, describe

# These were chosen by eye, so that a page stays readable and quick to draw.
MOST_LISTED = 40
MOST_DRAWN = 200
MOST_IN_TREE = 2000
MOST_LEAVES = 60
MOST_PAIRS = 10
MOST_COLOURS = len(COLOURS)


def _figure(value: float, form: str = ".4g") -> str:
    return "–" if np.isnan(value) else format(value, form)


def _statistics(variables: list[Variable]) -> Iterator[Grid]:
    header = ["Variable", "Count", "Missing", "Mean", "SD", "Least", "Median", "Most", "Skew"]
    rows = [
        [
            *(v.name, str(v.count), str(v.missing)),
            *map(_figure, (v.mean, v.sd, v.least, v.median, v.most)),
            *(_figure(v.skewness, ".2f"), _figure(v.normality_p, ".2g")),
        ]
        for v in variables
    ]
    if rows:
        yield Grid([*header, "Normality p"], rows)


def _curves(title: str, channels: Any, unit: str, curves: dict[str, Floats], label: str) -> Plot:
    def draw(axes: Any) -> None:
        x = along_axis(axes, channels, unit)
        for name, values in curves.items():
            axes.plot(
                x, values, ".-" if len(x) < FEWEST_CURVE_CHANNELS else "-", linewidth=1, label=name
            )
        axes.set_ylabel(label)
        if len(curves) <= MOST_COLOURS:
            legend_beside(axes)

    return Plot(title, draw, wide=True)


def _spectra(study: Study) -> Plot:
    def draw(axes: Any) -> None:
        x = along_axis(axes, study.axis.channels, study.table.unit)
        named = isinstance(study.axis.channels[0], str)
        values = study.values - named * study.values.mean(0)
        rows = evenly_spaced(len(values), MOST_DRAWN)
        axes.plot(x, values[rows].T, color=BLUE, linewidth=0.4, alpha=0.5)
        odd = np.isin(study.complete.samples, [o.sample for o in study.outliers[:MOST_LISTED]])
        if odd.any():
            axes.plot(x, values[odd].T, color=RED, linewidth=0.8)
        axes.set_ylabel("SDs from the mean" if named else "Reading")

    caption = f"Up to {MOST_DRAWN} rows, after any pretreatment. Outliers are red."
    return Plot("Readings", draw, caption, wide=True)


def _variables(study: Study) -> Iterator[Block]:
    yield Heading("Variables")
    few = len(study.channels) <= MOST_LISTED
    yield from _statistics(study.columns + study.channels * few)
    unusual = sum(variable.normality_p < 0.05 for variable in study.channels)
    yield Text(
        f"{unusual} of {len(study.channels)} channels are not normal at the 5% level, by Shapiro "
        "and Wilk's test."
    )
    if not few:
        figures = ("mean", "sd", "least", "most")
        curves = {name: np.array([getattr(v, name) for v in study.channels]) for name in figures}
        yield _curves("Each channel", study.table.channels, study.table.unit, curves, "Reading")
    if study.incomplete:
        yield Note(
            f"{len(study.incomplete)} row(s) lack a reading, and are left out from 'Rows' "
            f"onwards: {listing(study.incomplete)}."
        )


def _correlations(study: Study) -> Iterator[Block]:
    table, (names, matrix) = study.table, study.related()
    yield Heading("Correlations")
    pairs = [pair for pair in combinations(range(len(names)), 2) if np.isfinite(matrix[pair])]
    pairs.sort(key=lambda pair: -abs(matrix[pair]))
    rows = [[f"{names[i]} and {names[j]}", f"{matrix[i, j]:.3f}"] for i, j in pairs[:MOST_PAIRS]]
    if not table.discrete and study.beside:
        along = correlations(np.column_stack(list(study.beside.values())), table.readings)
        curves = {n: r for n, r in zip(study.beside, along, strict=True) if np.isfinite(r).any()}
        for name, r in curves.items():
            at = int(np.nanargmax(np.abs(r)))
            rows.append([f"{name} and {table.channel_headers[at]}", f"{r[at]:.3f}"])
        yield _curves("With each channel", table.channels, table.unit, curves, "r")
    if rows:
        yield Grid(["Strongest", "r"], rows)

    def draw(axes: Any) -> None:
        labels, shown = names, matrix
        if not table.discrete:
            at = evenly_spaced(len(table.channels), MOST_DRAWN)
            labels = [study.channels[place].name for place in at]
            shown = correlations(table.readings[:, at], table.readings[:, at])
        axes.figure.colorbar(axes.imshow(shown, "RdBu_r", vmin=-1, vmax=1), label="r")
        ticks = evenly_spaced(len(labels), 16 if table.discrete else 6)
        axes.set_xticks(ticks, [labels[tick] for tick in ticks], rotation=60, ha="right")
        axes.set_yticks(ticks, [labels[tick] for tick in ticks])
        axes.grid(False)

    yield Plot("Among the variables" if table.discrete else "Among the channels", draw)


def _rows(study: Study) -> Iterator[Block]:
    yield Heading("Rows")
    yield _spectra(study)
    if study.repeated:
        sets = listing(" = ".join(names[:5]) for names in study.repeated)
        yield Note(f"{len(study.repeated)} spectra occur more than once: {sets}.")
    else:
        yield Text("No spectrum is repeated.")
    yield from map(Note, study.notes)
    if not study.notes:
        yield Text(f"{len(study.outliers)} outlier(s) by depth. Expect 1 in 100 ordinary rows.")
    if study.outliers:
        yield Grid(["Outlier", "Why"], [[o.sample, o.reason] for o in study.outliers[:MOST_LISTED]])


def _scores(study: Study, second: int, colour: str | None) -> Plot:
    found = study.components

    def draw(axes: Any) -> None:
        x, y = found.scores[:, 0], found.scores[:, second]
        cells = np.array(study.complete.column(colour) if colour else [""] * len(x))
        levels = list(dict.fromkeys(cells))
        if len(levels) <= MOST_COLOURS:
            for level in levels:
                axes.scatter(x[cells == level], y[cells == level], 12, label=level or "–")
            if colour:
                legend_beside(axes, colour)
        elif colour and np.isfinite(shades := study.complete.reference(colour).values).any():
            points = axes.scatter(x, y, 12, shades, plotnonfinite=True)
            points.set_cmap(points.get_cmap().with_extremes(bad=GREY))
            axes.figure.colorbar(points, label=colour)
        else:
            axes.scatter(x, y, 12, np.unique(cells, return_inverse=True)[1], cmap="tab20")
        labels = [f"Component {k + 1} ({found.shares[k]:.1%})" for k in (0, second)]
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.locator_params(nbins=4)

    return Plot(f"Scores 1 and {second + 1}", draw)


def _tree(study: Study) -> Plot:
    def draw(axes: Any) -> None:
        from scipy.cluster.hierarchy import dendrogram, linkage

        rows = evenly_spaced(len(study.values), MOST_IN_TREE)
        labels = [study.complete.samples[row][:20] for row in rows]
        tree = linkage(study.values[rows], "ward")
        dendrogram(tree, MOST_LEAVES, "lastp", labels=labels, ax=axes, leaf_rotation=90)
        axes.set_ylabel("Ward distance")
        axes.grid(False)

    caption = f"Of up to {MOST_IN_TREE} rows. A number in brackets stands for that many."
    return Plot("Dendrogram", draw, caption, wide=True)


def _structure(study: Study, colour: str | None) -> Iterator[Block]:
    found = study.components
    yield Heading("Principal components")
    shares = enumerate(zip(found.shares, found.shares.cumsum(), strict=True), 1)
    rows = [[str(number), f"{share:.2%}", f"{total:.2%}"] for number, (share, total) in shares]
    yield Grid(["Component", "Variance", "Together"], rows)
    yield from (_scores(study, second, colour) for second in range(1, min(len(rows), 3)))
    curves = {f"Component {k}": loading for k, loading in enumerate(found.loadings[:4], 1)}
    if curves:
        yield _curves("Loadings", study.axis.channels, study.table.unit, curves, "Loading")
        yield _tree(study)


def _factor(study: Study, name: str, found: Anova) -> Iterator[Block]:
    channels, unit = study.axis.channels, study.table.unit
    yield Heading(f"The effect of {name}")
    within = " within each sample or batch" if found.within_groups else ""
    yield Facts(
        {
            "Levels": listing(found.levels),
            "Explains": f"{found.share:.1%} of the variance{within}",
            "Chance": f"p = {found.p:.2g}, from {PERMUTATIONS} shuffles{within}",
            "Where": f"{np.sum(found.f > found.f_limit)} of {len(channels)} channels differ; F is "
            f"largest at {describe([channels[int(found.f.argmax())]], unit)}",
        }
    )
    effects = dict(zip(found.levels, found.effects, strict=True))
    yield _curves(f"Each level of {name}", channels, unit, effects, "Change from the mean")
    ratios = {"F": found.f, "5% limit, for all channels at once": found.f * 0 + found.f_limit}
    yield _curves(f"Where {name} matters", channels, unit, ratios, "F")


def exploration_report(study: Study, colour: str | None = None) -> Iterator[Block]:
    table = study.table
    yield Facts(
        {
            "Rows": f"{len(table)}, of {len(set(table.samples))} samples",
            "Channels": f"{len(table.channels)}: {describe(table.channels, table.unit)}",
        }
    )
    yield from _variables(study)
    yield from _correlations(study)
    yield from _rows(study)
    usual = [*study.factors, *["class"] * table.has("class"), *study.beside]
    yield from _structure(study, colour or next(iter(usual), None))
    for name, found in study.factors.items():
        yield from _factor(study, name, found)
    if study.matches:
        yield Heading("Best library matches")
        rows = [[m.query, m.sample, m.label, f"{m.value:.6f}"] for m in study.matches]
        measure = "Distance" if table.discrete else "Correlation"
        yield Grid(["Spectrum", "Match", "Class", measure], rows)


def exploration_summary(study: Study) -> Json:
    names, matrix = study.related()
    return {
        "rows": len(study.table),
        "columns": [asdict(variable) for variable in study.columns],
        "channels": [asdict(variable) for variable in study.channels],
        "incomplete": study.incomplete,
        "correlations": {"names": names, "r": matrix},
        "repeated": study.repeated,
        "outliers": [asdict(outlier) for outlier in study.outliers],
        "components": asdict(study.components) | {"samples": study.complete.samples},
        "factors": {name: asdict(found) for name, found in study.factors.items()},
        "matches": [asdict(match) for match in study.matches],
        "notes": study.notes,
    }
