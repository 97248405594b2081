"""The function behind `atline calibrate`."""

from collections.abc import Mapping, Sequence
from typing import Any

from atline.api.fitted import Fitted, split
from atline.api.inputs import Numbers, TableSource, as_table, listed
from atline.calibration import fitting
from atline.calibration.recipe import CalibrationRecipe
from atline.modelfile.criteria import by_target
from atline.preparation.limits import check_warning_limits
from atline.report.calibration import calibration_report
from atline.support.arguments import checked
from atline.support.progress import Progress, silent
from atline_shared.header import Limits


@checked
def calibrate(
    table: TableSource,
    targets: str | Sequence[str],
    method: str | None = None,
    *,
    spec: Mapping[str, Limits] | None = None,
    warn: Mapping[str, Limits] | None = None,
    gate: str | None = None,
    coverage: float | None = None,
    pure: TableSource | None = None,
    densities: Numbers | None = None,
    others: Sequence[TableSource] = (),
    product: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Fitted:
    """Fit and validate a calibration. The method is auto, or pls if `components` is given.

    `options` are those of `RowSettings` and the settings of `CalibrationRecipe`.
    """
    selection, settings = split(options)
    method = method or ("pls" if settings.get("components") else None)
    recipe = CalibrationRecipe.of(method=method, **settings)
    check_warning_limits(spec, warn, listed(targets))
    made = fitting.calibrate(
        as_table(table),
        listed(targets),
        recipe,
        selection,
        gate=gate,
        coverage=coverage,
        spec=spec,
        warn=warn,
        pure=None if pure is None else as_table(pure),
        densities=by_target({} if densities is None else densities, listed(targets)),
        others=list(map(as_table, others)),
        product=product,
        progress=progress,
    )
    fits = {name: found.fit for name, found in made.assessments.items()}
    rankings = {name: dict(fit.ranking) for name, fit in fits.items() if fit.ranking}
    return Fitted(made.file, made.fit_for_use, lambda: calibration_report(made), rankings)
