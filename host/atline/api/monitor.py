"""The function behind `atline monitor`."""

from collections.abc import Iterable
from dataclasses import dataclass

from atline.api.inputs import Numbers, TableSource, as_table
from atline.api.outcome import Outcome
from atline.modelfile.criteria import by_target
from atline.modelfile.sources import ModelSource, as_model
from atline.report.blocks import Block, Json
from atline.report.monitoring import monitoring_report, monitoring_summary
from atline.routine import monitoring
from atline.support.arguments import checked
from atline_shared import Model


@dataclass(frozen=True, repr=False)
class ControlCharts(Outcome):
    """The device against the laboratory. `found` holds each chart and its advice."""

    model: Model
    found: monitoring.Monitoring

    @property
    def action(self) -> str:
        """The most urgent advice: leave alone, collect more, adjust the bias, or recalibrate."""
        return self.found.action

    @property
    def title(self) -> str:
        return f"Monitoring: {self.model.product}"

    def _summary(self) -> Json:
        return monitoring_summary(self.found)

    def blocks(self) -> Iterable[Block]:
        return monitoring_report(self.found)


@checked
def monitor(model: ModelSource, table: TableSource, *, sep: Numbers | None = None) -> ControlCharts:
    """Chart a joined journal against the laboratory. `sep` is by default the model's RMSECV."""
    model = as_model(model)
    errors = by_target({} if sep is None else sep, [each.name for each in model.constituents])
    return ControlCharts(model, monitoring.monitor(model, as_table(table, model), errors))
