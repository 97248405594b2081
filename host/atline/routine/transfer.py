"""Carrying a model to a second instrument, from a few samples measured on both.

Bias and slope cannot mend a model that bends, nor its gate. So the differences that were measured
between the instruments are added to the calibration spectra, and the model is fitted again.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from atline.data import Table
from atline.data.merging import interpolate
from atline.data.names import folded
from atline.modelfile.export import trained_on
from atline.modelfile.fingerprints import own_spectra
from atline.modelfile.prediction import predict, readings_for
from atline.preparation import groups as grouping
from atline.preparation.parts import Floats, Integers, Mask
from atline.preparation.training import SETTINGS, RowSettings, gross_spectra, prepare, settings_of
from atline_shared import AtlineError, ChannelError, Model
from atline_shared.channels import FEWEST_CURVE_CHANNELS
from atline_shared.errors import Option

# These are judgements. Fewer samples than folds of a validation leave the transfer untested.
FEWEST_SAMPLES = 5
LEAST_OVERLAP = 0.9  # of the model's range, that the second instrument must cover
MOST_REJECTED = 0.5  # of the transfer samples, before they cannot be the first instrument's
GROUP = "transfer sample"


def _without_copies(model: Model, table: Table, rows: Mask, prints: Integers) -> Mask:
    """The `rows` less those that were held back, but repeat a spectrum of the model's.

    The file keeps no names. So this seeks one or two columns, such as `set` and `class`, that part
    the rows which were surely held back from exactly as many as the model was made from.
    """
    about = model.header["about"]
    if model.classifier:
        rows = rows & np.not_equal(table.column(model.classifier.name), "")
    held_back = ~rows & ~np.isin(table.samples, [row["sample"] for row in about["left_out"]])
    columns = [list(map(folded, cells)) for cells in table.columns.values()]
    choices = set()
    for pair in combinations_with_replacement(columns, 2):
        kinds = grouping.number(zip(*pair, strict=True))
        kept = rows & ~np.isin(kinds, kinds[held_back])
        if kept.sum() == about["spectra"] and np.isin(prints[rows], prints[kept]).all():
            choices.add(tuple(kept))
    if len(choices) != 1:
        raise AtlineError(
            f"{table.source}: {rows.sum()} rows hold the model's spectra, but it was made from "
            f"{about['spectra']}, and the rest are copies; choose its own rows with ",
            Option("where"),
        )
    return np.array(choices.pop())


def _own_spectra(model: Model, table: Table) -> Table:
    """The rows that the model was made from, on its channels."""
    readings = readings_for(model, table)
    prints, wanted = own_spectra(model, readings)
    if missing := wanted - grouping.count(prints[prints >= 0]):
        raise AtlineError(
            f"{table.source}: {missing} of the model's {wanted} spectra are not here; give "
            "the table that it was made from"
        )
    about = model.header["about"]
    excluded = {row["sample"] for row in about["left_out"] if row["code"] == "excluded"}
    own = replace(
        table, readings=readings, channels=tuple(model.channels), discrete=model.header["discrete"]
    )
    rows = (prints >= 0) & [name not in excluded for name in table.samples]
    if rows.sum() > about["spectra"]:
        rows = _without_copies(model, table, rows, prints)
    return own.take(rows)


def _on_first(model: Model, own: Table, first: Table) -> Table:
    """The first instrument's rows, where one table holds the same samples on several."""
    if first.has("instrument") and own.has("instrument"):
        first = first.take(np.isin(first.column("instrument"), own.column("instrument")))
    trained = trained_on(model, readings_for(model, first))
    return first.take(trained | ~np.isin(first.samples, np.array(first.samples)[trained]))


def _second_axis(own: Table, second: Table) -> tuple[float, ...]:
    """The second instrument's channels within the model's range."""
    if own.discrete or second.discrete or (own.unit and second.unit and own.unit != second.unit):
        raise ChannelError(f"{second.source}: the second instrument needs the model's own channels")
    old, new = np.array(own.channels), np.array(second.channels)
    new = new[(new >= old[0]) & (new <= old[-1])]
    if len(new) < FEWEST_CURVE_CHANNELS or np.ptp(new) < LEAST_OVERLAP * np.ptp(old):
        raise ChannelError(
            f"{second.source}: the second instrument covers too little of the model's range"
        )
    return tuple(new.tolist())


def _means(table: Table, readings: Floats) -> dict[str, Floats]:
    samples = np.array(table.samples, object)
    usable = np.isfinite(readings).all(1) & (samples != "")
    if not usable.any():
        return {}
    means = grouping.means(readings[usable], grouping.number(samples[usable]))
    return dict(zip(dict.fromkeys(samples[usable]), means, strict=True))


def _in_rotation(groups: Integers, differences: int) -> tuple[Integers, Integers]:
    """A difference for each row, and groups that share none, so that validation meets new ones."""
    count = min(grouping.count(groups), differences)
    merged, chosen = grouping.deal(groups, count), np.empty(len(groups), np.intp)
    for group in range(count):
        members = merged == group
        chosen[members] = np.resize(np.arange(group, differences, count), members.sum())
    return chosen, merged


def as_if_on_second(
    model: Model, table: Table, first: Table, second: Table
) -> tuple[Table, RowSettings]:
    """The model's own spectra as the second instrument would read them, and how to fit them."""
    if first.sample_column is None or second.sample_column is None:
        raise AtlineError(
            "the transfer samples need the same names on both instruments, in `sample`"
        )
    own, about = _own_spectra(model, table), model.header["about"]
    if second.has("instrument") and len(set(second.column("instrument"))) > 1:
        raise AtlineError(
            f"{second.source}: it holds several instruments; keep only the second's rows"
        )
    first = _on_first(model, own, first)
    channels, on_first, spectra = own.channels, readings_for(model, first), own.readings
    try:
        on_second = second.on_channels_of(own)
    except ChannelError:
        channels = _second_axis(own, second)
        on_second = second.readings[:, np.isin(second.channels, channels)]
        on_first, spectra = (interpolate(x, own.channels, channels) for x in (on_first, spectra))
    before, after = _means(first, on_first), _means(second, on_second)
    names = [name for name in after if name in before]
    differences = np.array([after[name] - before[name] for name in names])
    enough = len(names) >= FEWEST_SAMPLES
    gross = gross_spectra(differences, named=True) if enough else np.ones(len(names), bool)
    if np.sum(~gross) < FEWEST_SAMPLES:
        raise AtlineError(
            f"only {len(names)} sample names are in both {first.source} and {second.source}; "
            f"measure at least {FEWEST_SAMPLES} on both instruments, and better 20"
        )
    differences = differences[~gross]
    verdicts = predict(model, first.take(np.isin(first.samples, names))).verdicts
    if model.gate and np.mean(verdicts == model.gate.verdict) >= MOST_REJECTED:
        raise AtlineError(
            f"{first.source}: the model rejects half or more of the transfer samples, so they are "
            "not all from its own instrument and product; give those with ",
            Option("first"),
        )

    grouped = about["grouped_by"] if own.has(about["grouped_by"]) else None
    chosen, groups = _in_rotation(
        prepare(own, RowSettings(grouped, screen=False)).groups, len(differences)
    )
    columns = {
        name: cells for name, cells in own.columns.items() if name.casefold() not in SETTINGS
    }
    columns |= {name: [value] * len(own) for name, value in settings_of(second).items()}
    carried = replace(
        own,
        readings=spectra + differences[chosen],
        channels=channels,
        columns=columns | {GROUP: list(map(str, groups))},
    )
    note = f"Transferred from model {model.digest[:16]} by {len(differences)} samples."
    if odd := [name for name, out in zip(names, gross, strict=True) if out]:
        note += f" These differed far more than the rest, and were not used: {', '.join(odd)}."
    if len(names) < len(after):
        note += f" {len(after) - len(names)} on the second instrument had no partner."
    return carried, RowSettings(GROUP, about["noise"], screen=False, notes=(note,))
