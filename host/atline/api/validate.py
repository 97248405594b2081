"""The function behind `atline validate`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from atline.api.inputs import Data, Numbers, TableSource, as_log, as_table, explaining
from atline.api.outcome import Outcome
from atline.calibration.validation import validate_calibration
from atline.data import CountLog
from atline.modelfile.criteria import Criterion, by_target
from atline.modelfile.identity import validate_identity
from atline.modelfile.sources import ModelSource, as_model
from atline.report import validation as words
from atline.report.blocks import Block, Facts, Json, Text
from atline.support.arguments import checked
from atline_shared import AtlineError, Model
from atline_shared.counts import CountModel
from atline_shared.errors import Option


@dataclass(frozen=True, repr=False)
class Validation(Outcome):
    """The validation of a model of any kind on new samples."""

    model: Model
    data: Mapping[str, str]  # which table, and which of its rows
    criteria: list[Criterion]
    figures: Json
    findings: list[Block]

    @property
    def passed(self) -> bool | None:
        """Whether every criterion was met. It is None if there were none."""
        return all(criterion.met for criterion in self.criteria) if self.criteria else None

    @property
    def title(self) -> str:
        return f"Validation: {self.model.product}"

    def _summary(self) -> Json:
        criteria = [asdict(criterion) | {"met": criterion.met} for criterion in self.criteria]
        return {
            "model": self.model.digest,
            "passed": self.passed,
            "criteria": criteria,
        } | self.figures

    def _facts(self) -> Facts:
        return Facts({"Product": self.model.product, "SHA-256": self.model.digest, **self.data})

    def blocks(self) -> list[Block]:
        return [self._facts(), *self.findings, *words.conclusion(self.criteria)]

    def _page(self) -> list[Block]:
        return [self._facts(), *words.conclusion(self.criteria), *self.findings]


@checked
def validate(
    model: ModelSource,
    data: TableSource | CountLog,
    *,
    max_rmsep: Numbers | None = None,
    max_sep: Numbers | None = None,
    max_bias: Numbers | None = None,
    min_rpd: Numbers | None = None,
    against: ModelSource | None = None,
    min_correct: float | None = None,
) -> Validation:
    """Judge a model on new samples. `min_correct` is for models other than calibrations."""
    model, other = as_model(model), None if against is None else as_model(against)
    limits = {"rmsep": max_rmsep, "sep": max_sep, "bias": max_bias, "rpd": min_rpd}
    given = {figure: numbers for figure, numbers in limits.items() if numbers is not None}
    calibration = model.kind == "calibration"
    if min_correct is not None if calibration else other or given:
        fitting = "RMSEP, SEP, bias or RPD" if calibration else "its share of correct verdicts"
        raise AtlineError(f"a {model.kind} model is judged by {fitting}; drop the other criteria")
    if not 0 <= (min_correct or 0) <= 1:
        raise AtlineError(Option("min_correct"), f" is a share from 0 to 1, not {min_correct}")
    if isinstance(model, CountModel):
        from atline.counting.judging import validate_counts

        with explaining(log := as_log(data)):
            runs = validate_counts(model, log, min_correct)
        table, criteria = log.table, runs.criteria
        figures, blocks = words.count_findings(runs, log, model.series_length)
        worded = figures | {"read_as": log.read_as}, [Text(log.read_as), *blocks]
    elif calibration:
        names = [constituent.name for constituent in model.constituents]
        required = {figure: by_target(numbers, names) for figure, numbers in given.items()}
        found = validate_calibration(model, table := as_table(data, model), required, other)
        criteria, worded = found.criteria, words.calibration_findings(found)
    else:
        identity = validate_identity(model, table := as_table(data, model), min_correct)
        criteria, worded = identity.criteria, words.identity_findings(identity)
    rows = {"Rows": "; ".join(data.where)} if isinstance(data, Data) and data.where else {}
    return Validation(model, {"Data": Path(table.source).name} | rows, criteria, *worded)
