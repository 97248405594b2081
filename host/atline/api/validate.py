"""The function behind `atline validate`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from atline.calibration.validation import validate_calibration
from atline.counting.judging import validate_counts
from atline.data import CountLog, Table
from atline.data.files import FilePath
from atline.modelfile.criteria import Criterion, by_target
from atline.modelfile.identity import validate_identity
from atline.report import validation as words
from atline.report.blocks import Block, Facts, Json
from atline_shared import AtlineError, Model
from atline_shared.counts import CountModel

# One number for every constituent, or one for each that is named.
Numbers = float | Mapping[str, float]


@dataclass(frozen=True)
class Validation:
    """What `atline validate` found, for any kind of model."""

    criteria: list[Criterion]
    figures: Json
    blocks: list[Block]

    @property
    def missed(self) -> list[Criterion]:
        return [criterion for criterion in self.criteria if not criterion.met]

    @property
    def passed(self) -> bool | None:
        """None if there was nothing to pass."""
        return not self.missed if self.criteria else None

    def summary(self) -> Json:
        criteria = [asdict(criterion) | {"met": criterion.met} for criterion in self.criteria]
        return {"passed": self.passed, "criteria": criteria, **self.figures}

    def write_report(
        self, path: FilePath, product: str = "", facts: Mapping[str, str] | None = None
    ) -> None:
        from atline.report.page import write_report

        content = [Facts(facts or {}), *self.conclusion(), *self.blocks]
        write_report(path, f"Validation: {product}".rstrip(": "), content)

    def conclusion(self) -> list[Block]:
        return words.conclusion(self.criteria)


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
    limits = {"rmsep": max_rmsep, "sep": max_sep, "bias": max_bias, "rpd": min_rpd}
    given = {figure: numbers for figure, numbers in limits.items() if numbers is not None}
    calibration = model.kind == "calibration"
    if min_correct is not None if calibration else against or given:
        fitting = "RMSEP, SEP, bias or RPD" if calibration else "its share of correct verdicts"
        raise AtlineError(f"a {model.kind} model is judged by {fitting}; drop the other criteria")
    if isinstance(data, CountLog) and isinstance(model, CountModel):
        runs = validate_counts(model, data, min_correct)
        return Validation(runs.criteria, *words.count_findings(runs, data, model.series_length))
    if isinstance(data, CountLog) or isinstance(model, CountModel):
        raise AtlineError("a count model takes a log from read_counts, and any other a table")
    if calibration:
        names = [constituent.name for constituent in model.constituents]
        required = {figure: by_target(numbers, names) for figure, numbers in given.items()}
        found = validate_calibration(model, data, required, against)
        return Validation(found.criteria, *words.calibration_findings(found))
    identity = validate_identity(model, data, min_correct)
    return Validation(identity.criteria, *words.identity_findings(identity))
