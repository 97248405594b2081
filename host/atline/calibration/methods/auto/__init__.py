"""The default calibration: a committee of Bayesian regressions, on the scale that suits the values.

One member sees the spectra, and leans on baseline shapes that may not last. The two others see
only the shape of a derivative. Each has a say by how well it explains the laboratory's values.
"""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from atline.calibration.methods.auto.member import MOST_TEACHING_ROWS, Lesson, Member, fit_member
from atline.calibration.methods.auto.pooling import Pooled
from atline.calibration.methods.auto.scales import Scale, scales_for
from atline.calibration.methods.auto.seats import seats
from atline.calibration.methods.base import Fit, Rows
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation import groups as grouping
from atline.preparation.parts import Floats, Mask, compact, view
from atline.preparation.pretreat import Pretreatment
from atline.support.parallel import Workers, in_parallel
from atline_shared.header import Dissent, Head, Length

# These are judgements, tried on the sets in docs/accuracy.md.
ROOT_EVIDENCE = 3.0  # the log evidence that the square root must gain: odds of 20 to 1
TEMPERATURE = 1.0  # The evidence is divided by this times the root of the rows, or one would rule.
LEAST_SAY = 0.02  # A member with less would cost time in scoring, and change nothing.
DOUBTED = 10.0  # times the usual noise variance, which is the first of the `INFLATIONS`


def _says(members: Sequence[Member], rows: int) -> Floats:
    costs = np.array([member.cost for member in members])
    says = np.exp((costs.min() - costs) / (TEMPERATURE * np.sqrt(min(rows, MOST_TEACHING_ROWS))))
    says[says < LEAST_SAY * says.sum()] = 0
    return np.asarray(says / says.sum())


def _weighted(head: Head, say: float) -> Head:
    if head["kind"] == "linear":
        return {**head, "coefficients": say * head["coefficients"]}
    assert head["kind"] == "radial"
    return {**head, "weights": say * head["weights"]}


def _spread(members: Sequence[Member], says: Floats, slope: float) -> Length:
    """The root of the members' mean predictive variance."""
    errors = [
        view("project", member.view, axes=compact(slope * np.sqrt(say) * member.errors))
        for member, say in zip(members, says, strict=True)
    ]
    noise = slope**2 * float(says @ [member.noise for member in members])
    return {"kind": "length", "view": reduce(partial(view, "join"), errors), "floor": noise}


def _dissent(members: Sequence[Member], says: Floats, slope: float) -> Dissent:
    """From the weighted heads to numbers whose squares sum to the variance of the members."""
    gaps = slope * np.sqrt(says)[:, None] * (np.eye(len(says)) - says)
    owners = np.repeat(np.arange(len(says)), [len(member.heads) for member in members])
    offsets = gaps @ [member.intercept for member in members]
    return {"offsets": offsets, "loadings": (gaps / says)[:, owners]}


def _committee(members: dict[str, Member], says: Floats, scale: Scale, doubted: Mask) -> Fit:
    heard = [member for member, say in zip(members.values(), says, strict=True) if say]
    shares = says[says > 0]
    chosen = {"form": "curved" if any(member.curved for member in heard) else "linear"}
    if len(members) > 1:
        named = (f"{name} {say:.0%}" for name, say in zip(members, says, strict=True) if say)
        chosen["members"] = " + ".join(named)
    if scale.squared:
        chosen["scale"] = scale.name
    return Fit(
        float(shares @ [member.intercept for member in heard]),
        [_weighted(head, say) for m, say in zip(heard, shares, strict=True) for head in m.heads],
        _spread(heard, shares, scale.slope),
        dict(chosen),
        doubted=doubted,
        dissent=_dissent(heard, shares, scale.slope) if len(heard) > 1 else None,
        squared=scale.squared,
    )


def fit_auto(rows: Rows, pretreatment: Pretreatment, recipe: CalibrationRecipe) -> Fit:
    # A repeated row would pass for a second, perfectly agreeing measurement.
    copies = grouping.equal_rows(np.c_[rows.readings, rows.values])
    rows = rows.take(np.unique(copies, return_index=True)[1])
    seated = seats(pretreatment.fit(rows.readings, rows.axis))
    first = Lesson(rows, seated[0])
    # On filters the root did harm on average, as it squares whatever an odd reading gets wrong.
    scales = scales_for(rows.values)[: 1 if rows.axis.discrete else None]
    scale = min(scales, key=lambda each: first.cost(each) + ROOT_EVIDENCE * bool(each.squared))
    lessons = [first, *(Lesson(rows, seat) for seat in seated[1:])]
    workers: Workers | None = "threads" if len(rows.values) > MOST_TEACHING_ROWS else None
    members = list(in_parallel(partial(fit_member, scale=scale), lessons, workers))
    says = _says(members, len(rows.values))
    weights = np.exp(says @ np.log([member.weights for member in members]))
    named = {seat.name: member for seat, member in zip(seated, members, strict=True)}
    if not rows.axis.discrete and (means := Pooled(first, scale)).are_repacks():
        pooled = [means, *(Pooled(lesson, scale) for lesson in lessons[1:])]
        more = [each.member() for each in pooled]
        named |= {f"mean {seat.name}": member for seat, member in zip(seated, more, strict=True)}
        says = np.r_[says, _says(more, means.samples)] / 2
    return _committee(named, says, scale, (weights > DOUBTED)[copies])
