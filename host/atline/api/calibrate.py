"""The function behind `atline calibrate`."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from atline.api.fitted import Fitted, RowOptions, split
from atline.api.inputs import Numbers, Progress, TableSource, as_table, listed, silent
from atline.calibration import fitting
from atline.calibration.methods.base import CalibrationRecipe
from atline.data.arguments import checked
from atline.modelfile.criteria import by_target
from atline.preparation.limits import Limits
from atline.report.calibration import calibration_report


class CalibrationOptions(RowOptions, total=False):
    pretreat: str
    components: int | None
    basis: str | None
    basis_size: int | None
    smoothing: float | None
    roughness: float | None
    constraint: str | None
    search: str | None
    choose: int | None
    baseline: int | None
    metric: str | None


@checked
def calibrate(
    table: TableSource,
    targets: str | Sequence[str],
    method: str | None = None,
    *,
    spec: Mapping[str, Limits] | None = None,
    warn: Mapping[str, Limits] | None = None,
    gate: str = "depth",
    pure: TableSource | None = None,
    densities: Numbers | None = None,
    others: Sequence[TableSource] = (),
    product: str | None = None,
    progress: Progress = silent,
    **options: Unpack[CalibrationOptions],
) -> Fitted:
    """Fit and validate a calibration. The method is auto, or pls if `components` is given."""

    selection, settings = split(options)
    recipe = CalibrationRecipe(
        method or ("pls" if settings.get("components") else "auto"), **settings
    )
    made = fitting.calibrate(
        as_table(table),
        listed(targets),
        recipe,
        selection,
        gate=gate,
        spec=spec,
        warn=warn,
        pure=None if pure is None else as_table(pure),
        densities=by_target(densities or {}, listed(targets)),
        others=list(map(as_table, others)),
        product=product,
        progress=progress,
    )
    fits = {name: found.fit for name, found in made.assessments.items()}
    rankings = {name: dict(fit.ranking) for name, fit in fits.items() if fit.ranking}
    return Fitted(made.file, not made.useless, lambda: calibration_report(made), rankings)
