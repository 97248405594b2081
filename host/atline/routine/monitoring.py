"""Control charts of the device against the laboratory, and what to do about them."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, chdtri

from atline.calibration.agreement import agreement
from atline.data import Table
from atline.data.times import seconds_of
from atline.modelfile.prediction import predict
from atline.preparation import groups as grouping
from atline.preparation.mixtures import references_of
from atline.preparation.parts import Floats, Mask
from atline.routine.joining import PREDICTED, without_checks
from atline_shared import AtlineError, Model
from atline_shared.columns import MODEL, SEQ, TIME, VERDICT
from atline_shared.errors import Option
from atline_shared.verdicts import FAULT, OUTLIER

URGENCY = ("leave alone", "collect more", "adjust the bias", "recalibrate")
LEAVE, COLLECT, ADJUST, RECALIBRATE = URGENCY
# These are the usual rules of a control chart: Shewhart's limits, Nelson's run, and the EWMA's.
WARNING_SEPS, ACTION_SEPS = 2, 3
RUN = 9  # samples on one side
EWMA_WEIGHT = 0.2
ONE_BEYOND = f"one beyond {ACTION_SEPS} SEP"
# The rest are judgements, made for a laboratory that checks a few samples a week.
CURRENT = 5  # A signal counts while it is among this many of the latest samples.
FEWEST = 5  # samples on which to change anything
LONGEST = 30  # samples to look back over for a shift
FOR_SCATTER = 20  # samples on which scatter is judged, if there is no clear shift
STRAY_SEPS = 2.5  # A point this far out is suspected of being a mistake, if it is the only one.
WILDEST_SEPS = 10  # One mistyped value counts for no more than this towards a shift.
AS_LIKELY = 4  # in twice the log likelihood ratio; about the 95% point of chi-squared
RECENT_RESULTS = 100  # over which outliers are counted
USUAL_OUTLIERS = 0.05  # A gate rejects 1% of its own material, and real production strays more.
ALPHA = 0.01  # Recalibrating is costly, so its tests are stricter than the usual 5%.


@dataclass(frozen=True)
class Advice:
    action: str
    why: str
    bias: float | None = None  # to add to the model's own predictions


@dataclass(frozen=True)
class Chart:
    samples: list[str]
    differences: Floats  # laboratory minus device, a sample's repacks averaged
    sep: float
    ewma: Floats
    ewma_limit: Floats
    signals: dict[str, Mask]  # by rule, where it fires
    advice: Advice


@dataclass(frozen=True)
class Monitoring:
    charts: dict[str, Chart]
    outliers: Mask  # of each result that was no fault, in order
    outlier_advice: Advice
    notes: list[str]

    @property
    def action(self) -> str:
        advice = [self.outlier_advice, *(chart.advice for chart in self.charts.values())]
        return max((each.action for each in advice), key=URGENCY.index)


def _latest(flags: Mask, window: int) -> Floats:
    """The number of flags that are set among the last `window`, at each point."""
    return np.convolve(flags, np.ones(window))[: len(flags)]


def ewma(differences: Floats) -> tuple[Floats, Floats]:
    """The moving average, and three times its SD for differences of SD 1."""
    averages, level = [], 0.0
    for difference in differences:
        level += EWMA_WEIGHT * (difference - level)
        averages.append(level)
    settled = 1 - (1 - EWMA_WEIGHT) ** (2 * np.arange(1, len(differences) + 1))
    return np.array(averages), ACTION_SEPS * np.sqrt(settled * EWMA_WEIGHT / (2 - EWMA_WEIGHT))


def run_rules(z: Floats) -> dict[str, Mask]:
    """Where each rule fires, for differences in SEPs."""
    averages, limits = ewma(z)
    sides = (z, -z)
    return {
        ONE_BEYOND: np.abs(z) > ACTION_SEPS,
        f"two of three beyond {WARNING_SEPS} SEP": np.logical_or(
            *((s > WARNING_SEPS) & (_latest(s > WARNING_SEPS, 3) >= 2) for s in sides)
        ),
        f"{RUN} in a row on one side": np.logical_or(*(_latest(s > 0, RUN) == RUN for s in sides)),
        "EWMA beyond its limit": np.abs(averages) > limits,
    }


def _since_change(z: Floats) -> int:
    """How many of the latest points a shift of the mean explains.

    The run that fits best is the most extreme, and would overstate the shift. So this is the
    longest that fits about as well.
    """
    sums = np.cumsum(np.clip(z[::-1][:LONGEST], -WILDEST_SEPS, WILDEST_SEPS))
    fits = sums**2 / np.arange(1, len(sums) + 1)  # twice the log likelihood ratio
    return int(np.flatnonzero(fits >= fits.max() - min(AS_LIKELY, fits.max() / 4))[-1]) + 1


def advise(lab: Floats, device: Floats, unadjusted: Floats, sep: float) -> Advice:
    z = (lab - device) / sep
    firing = [rule for rule, fires in run_rules(z).items() if fires[-CURRENT:].any()]
    if not firing:
        if len(z) < FEWEST:
            return Advice(COLLECT, f"{len(z)} samples are too few to tell; send at least {FEWEST}")
        return Advice(LEAVE, f"no rule fires on the last {CURRENT} samples")
    signal = f"out of control ({', '.join(firing)})"
    shifted = _since_change(z)
    # Scatter shows best over a longer run, unless a clear shift is part of that.
    clear = shifted > 1 and abs(z[-shifted:].sum()) > ACTION_SEPS * np.sqrt(shifted)
    count = shifted if clear else min(len(z), FOR_SCATTER)
    strays = np.count_nonzero(np.abs(z[-max(count, CURRENT) :]) > STRAY_SEPS)
    if count < FEWEST or (strays == 1 and (firing == [ONE_BEYOND] or shifted <= CURRENT)):
        return Advice(COLLECT, f"{signal}, but on too few samples: check them, and send more now")

    lab, device, unadjusted = lab[-count:], device[-count:], unadjusted[-count:]
    found = agreement(lab, device)
    if found.sep > sep * np.sqrt(chdtri(count - 1, ALPHA) / (count - 1)):
        scatter = f"the last {count} scatter by {found.sep:.3g}, against an SEP of {sep:.3g}"
        return Advice(RECALIBRATE, f"{signal}, and {scatter}, which no bias mends")
    if abs(found.bias) > max(found.bias_limit, sep / 2):
        side = "low" if found.bias > 0 else "high"
        shift = f"the last {count} read {abs(found.bias):.3g} {side}, with the usual scatter"
        return Advice(ADJUST, f"{signal}: {shift}", float(np.mean(lab - unadjusted)))
    return Advice(LEAVE, f"{signal}, but the last {count} have no bias worth adjusting")


def _outlier_advice(outliers: Mask) -> Advice:
    recent = outliers[-RECENT_RESULTS:]
    found = f"{recent.sum()} of the last {len(recent)} results were outliers"
    if recent.any() and bdtrc(recent.sum() - 1, len(recent), USUAL_OUTLIERS) < ALPHA:
        return Advice(RECALIBRATE, f"{found}: check the instrument, then add such samples")
    return Advice(LEAVE, found)


def _own_rows(model: Model, table: Table, notes: list[str]) -> Table:
    """This model's results."""
    if table.has(MODEL) and model.digest in table.column(MODEL):
        own = np.array(table.column(MODEL)) == model.digest
        if not own.all():
            notes.append(f"{np.sum(~own)} results of other models are not charted.")
        table = table.take(own)
    elif table.has(MODEL) and any(table.column(MODEL)):
        raise AtlineError(
            f"{table.source}: none of these results is this model's; give the one in use"
        )
    return table


def _oldest_first(table: Table, notes: list[str]) -> Table:
    for column in filter(table.has, (SEQ, TIME, "date")):
        with suppress(AtlineError):  # It may hold something else, such as a duration in words.
            return table.take(np.argsort(seconds_of(table, column), stable=True))
    notes.append("With no seq, time or date to go by, the rows are taken to be oldest first.")
    return table


def monitor(model: Model, table: Table, sep: dict[str, float] | None = None) -> Monitoring:
    """Control charts for a joined journal, or for any spectra with laboratory values."""
    if not model.constituents:
        raise AtlineError("only a calibration can be charted against the laboratory")
    notes: list[str] = []
    table = _oldest_first(_own_rows(model, without_checks(table), notes), notes)
    results = predict(model, table)
    judged = table.has(VERDICT) and table.has(MODEL) and any(table.column(MODEL))
    verdicts = np.array(table.column(VERDICT)) if judged else results.verdicts
    parts = {part["name"]: part for part in model.header["constituents"]}
    names = [name for name in parts if table.has(name)] or list(parts)
    charts = {}
    densities = model.header["about"].get("densities", {})
    for name, reference in references_of(table, names, densities).items():
        error = (sep or {}).get(name) or parts[name]["validation"].get("rmsecv_trusted")
        if not error:
            raise AtlineError(f"the model does not know its error for {name}; give ", Option("sep"))
        own = results.values[name]
        recorded = judged and table.has(name + PREDICTED)
        shown = table.reference(name + PREDICTED).values if recorded else own
        rows = np.isfinite(reference.values + shown + own) & (verdicts != OUTLIER)
        samples = np.array(table.samples, object)[rows]
        numbers = grouping.number(samples)
        lab, device, unadjusted = (
            np.bincount(numbers, values[rows]) / np.bincount(numbers)
            for values in (reference.values, shown, own)
        )
        if not len(lab):
            notes.append(f"{name}: no result that is no outlier has a laboratory value.")
            continue
        averages, limits = ewma(lab - device)
        labels = samples[np.unique(numbers, return_index=True)[1]].tolist()
        advice = advise(lab, device, unadjusted, error)
        signals = run_rules((lab - device) / error)
        charts[name] = Chart(labels, lab - device, error, averages, limits * error, signals, advice)
    outliers = verdicts[verdicts != FAULT] == OUTLIER
    advice = _outlier_advice(outliers)
    if not charts and advice.action == LEAVE:
        advice = Advice(COLLECT, "there are no laboratory values to compare with")
    return Monitoring(charts, outliers, advice, notes)
