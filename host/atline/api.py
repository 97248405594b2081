"""Fitting, validating and exporting, for Python programs and for the command line alike.

Each function imports its own methods, so that a command loads only what it uses.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

from atline.blocks import Block
from atline.data import CountLog, Table
from atline.data.files import FilePath
from atline.export import ModelFile
from atline.limits import Limits
from atline.summary import describe_model, summarise
from atline.training import Selection
from atline.validation.criteria import Validation, by_target
from atline_shared import AtlineError, Model

# Told the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]
# One number for every constituent, or one for each that is named.
Numbers = float | Mapping[str, float]


class RowOptions(TypedDict, total=False):
    """How rows are grouped and screened, in every kind of fit."""

    group: str | None
    noise: float
    exclude: Mapping[str, str]
    screen: bool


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


class ClassifierOptions(RowOptions, total=False):
    pretreat: str | None
    reduce: str
    order: str
    components: int | None
    neighbours: int | None
    basis_size: int | None


@dataclass(frozen=True)
class Fitted:
    """A new model. It is not `fit_for_use` if it predicts nothing, or passes other products."""

    file: ModelFile
    fit_for_use: bool = True
    report: Callable[[], Iterable[Block]] | None = None
    # For each constituent, the inner RMSECV of each pretreatment that a search tried.
    rankings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.file.model

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return summarise(self.model) | ({"pretreatments": self.rankings} if self.rankings else {})

    def save(self, path: FilePath, *, force: bool = False) -> None:
        if not (self.fit_for_use or force):
            notes = " ".join(self.model.header["about"]["notes"])
            raise AtlineError(f"The model is not fit for use, so needs force=True. {notes}")
        self.file.save(path)

    def write_report(self, path: FilePath) -> None:
        from atline.report.page import write_report

        content = self.report() if self.report else describe_model(self.model)
        write_report(path, f"{self.model.kind.capitalize()}: {self.model.product}", content)


def _silent(share: float) -> None:
    pass


def _split(options: Mapping[str, Any]) -> tuple[Selection, dict[str, Any]]:
    """The options on rows, and those of the method."""
    settings = dict(options)
    rows = {name: settings.pop(name) for name in RowOptions.__annotations__ if name in settings}
    return Selection(**rows), settings


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def calibrate(
    table: Table,
    targets: str | Sequence[str],
    method: str | None = None,
    *,
    spec: Mapping[str, Limits] | None = None,
    warn: Mapping[str, Limits] | None = None,
    gate: str = "depth",
    pure: Table | None = None,
    densities: Mapping[str, float] | None = None,
    others: Sequence[Table] = (),
    product: str | None = None,
    progress: Progress = _silent,
    **options: Unpack[CalibrationOptions],
) -> Fitted:
    """Fit and validate a calibration. The method is auto, or pls if `components` is given."""
    from atline import calibration
    from atline.regression.base import Recipe
    from atline.report.calibration import calibration_report

    selection, settings = _split(options)
    recipe = Recipe(method or ("pls" if settings.get("components") else "auto"), **settings)
    made = calibration.calibrate(
        table,
        _listed(targets),
        recipe,
        selection,
        gate=gate,
        spec=spec,
        warn=warn,
        pure=pure,
        densities=densities,
        others=others,
        product=product,
        progress=progress,
    )
    fits = {name: found.fit for name, found in made.assessments.items()}
    rankings = {name: dict(fit.ranking) for name, fit in fits.items() if fit.ranking}
    return Fitted(made.file, not made.useless, lambda: calibration_report(made), rankings)


def conform(
    table: Table,
    *,
    gate: str = "depth",
    coverage: float = 0.95,
    pretreat: str = "none",
    components: int | None = None,
    others: Sequence[Table] = (),
    product: str | None = None,
    **options: Unpack[RowOptions],
) -> Fitted:
    """Learn what good material looks like."""
    from atline import conformity
    from atline.pretreat import Pretreatment
    from atline.report.conformity import conformity_report

    made = conformity.conform(
        table,
        Selection(**options),
        gate=gate,
        coverage=coverage,
        pretreatment=Pretreatment.parse(pretreat),
        components=components,
        others=others,
        product=product,
    )
    return Fitted(made.file, made.fit_for_use, lambda: conformity_report(made))


def classify(
    table: Table,
    target: str,
    method: str = "lda",
    *,
    accept: str | Sequence[str] = (),
    sure: float = 0.8,
    gate: str = "depth",
    others: Sequence[Table] = (),
    permutations: int = 99,
    product: str | None = None,
    progress: Progress = _silent,
    **options: Unpack[ClassifierOptions],
) -> Fitted:
    """Fit and validate a classifier of the classes in the column `target`."""
    from atline.classification import fitting
    from atline.classification.selection import Recipe
    from atline.report.classification import classification_report

    selection, settings = _split(options)
    made = fitting.classify(
        table,
        target,
        Recipe.of(method, **settings),
        selection,
        accept=_listed(accept),
        sure=sure,
        gate=gate,
        others=others,
        permutations=permutations,
        product=product,
        progress=progress,
    )
    return Fitted(made.file, made.fit_for_use, lambda: classification_report(made))


def learn_counts(
    log: CountLog,
    *,
    false_alarms: str = "5%",
    length: int | None = None,
    interval_s: float | None = None,
    product: str | None = None,
) -> Fitted:
    """Learn a source and counter from a log of counts."""
    from atline.counting import judging, learning

    file = learning.learn_counts(
        log, length=length, interval_s=interval_s, false_alarms=false_alarms, product=product
    )
    return Fitted(file, report=lambda: judging.learning_report(file.model, log))


def validate(
    model: Model,
    data: Table | CountLog,
    *,
    max_rmsep: Numbers | None = None,
    max_sep: Numbers | None = None,
    max_bias: Numbers | None = None,
    min_rpd: Numbers | None = None,
    against: Model | None = None,
    min_correct: float | None = None,
) -> Validation:
    """Judge a model on new samples. `min_correct` is for models other than calibrations."""
    from atline_shared.counts import CountModel

    limits = {"rmsep": max_rmsep, "sep": max_sep, "bias": max_bias, "rpd": min_rpd}
    given = {figure: numbers for figure, numbers in limits.items() if numbers is not None}
    calibration = model.kind == "calibration"
    if min_correct is not None if calibration else against or given:
        fitting = "RMSEP, SEP, bias or RPD" if calibration else "its share of correct verdicts"
        raise AtlineError(f"a {model.kind} model is judged by {fitting}; drop the other criteria")
    if isinstance(data, CountLog) and isinstance(model, CountModel):
        from atline.counting.judging import validate_counts

        return validate_counts(model, data, min_correct)
    if isinstance(data, CountLog) or isinstance(model, CountModel):
        raise AtlineError("a count model takes a log from read_counts, and any other a table")
    if calibration:
        from atline.validation.calibrations import validate_calibration

        names = [constituent.name for constituent in model.constituents]
        required = {figure: by_target(numbers, names) for figure, numbers in given.items()}
        return validate_calibration(model, data, required, against)
    from atline.validation.identity import validate_identity

    return validate_identity(model, data, min_correct)
