"""The function behind `atline conform`."""

from collections.abc import Sequence
from typing import Unpack

from atline.api.fitted import Fitted, RowOptions
from atline.api.inputs import Progress, TableSource, as_table, silent
from atline.conformity import fitting
from atline.data.arguments import check_arguments, checked
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings
from atline.report.conformity import conformity_report


@checked
def conform(
    table: TableSource,
    *,
    gate: str = "depth",
    coverage: float = 0.95,
    pretreat: str = "none",
    components: int | None = None,
    others: Sequence[TableSource] = (),
    product: str | None = None,
    progress: Progress = silent,
    **options: Unpack[RowOptions],
) -> Fitted:
    """Learn what good material looks like."""

    check_arguments(options, RowOptions.__annotations__)
    made = fitting.conform(
        as_table(table),
        RowSettings(**options),
        gate=gate,
        coverage=coverage,
        pretreatment=Pretreatment.parse(pretreat),
        components=components,
        others=list(map(as_table, others)),
        product=product,
    )
    progress(1)
    return Fitted(made.file, made.fit_for_use, lambda: conformity_report(made))
