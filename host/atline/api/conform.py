"""The function behind `atline conform`."""

from collections.abc import Sequence
from typing import Unpack

from atline.api.fitted import Fitted, RowOptions
from atline.conformity import fitting
from atline.data import Table
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings
from atline.report.conformity import conformity_report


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

    made = fitting.conform(
        table,
        RowSettings(**options),
        gate=gate,
        coverage=coverage,
        pretreatment=Pretreatment.parse(pretreat),
        components=components,
        others=others,
        product=product,
    )
    return Fitted(made.file, made.fit_for_use, lambda: conformity_report(made))
