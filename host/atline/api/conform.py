"""The function behind `atline conform`."""

from collections.abc import Sequence
from typing import Any

from atline.api.fitted import Fitted, split
from atline.api.inputs import TableSource, as_table
from atline.conformity import fitting
from atline.gates.recipe import GateRecipe
from atline.preparation.pretreat import Pretreatment
from atline.report.conformity import conformity_report
from atline.support.arguments import checked
from atline.support.progress import Progress, silent


@checked
def conform(
    table: TableSource,
    *,
    pretreat: str = "none",
    others: Sequence[TableSource] = (),
    product: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Fitted:
    """Learn what good material looks like. `options` are `RowSettings` and a `GateRecipe`'s."""
    selection, settings = split(options)
    made = fitting.conform(
        as_table(table),
        GateRecipe.of(**settings),
        selection,
        pretreatment=Pretreatment.parse(pretreat),
        others=list(map(as_table, others)),
        product=product,
    )
    progress(1)
    return Fitted(made.file, made.fit_for_use, lambda: conformity_report(made))
