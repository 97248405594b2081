"""The function behind `atline classify`."""

from collections.abc import Sequence
from typing import Any

from atline.api.fitted import Fitted, split
from atline.api.inputs import TableSource, as_table, listed
from atline.classification import fitting
from atline.classification.recipe import ClassifierRecipe
from atline.report.classification import classification_report
from atline.support.arguments import checked
from atline.support.progress import Progress, silent


@checked
def classify(
    table: TableSource,
    target: str,
    method: str | None = None,
    *,
    accept: str | Sequence[str] = (),
    sure: float | None = None,
    gate: str | None = None,
    coverage: float | None = None,
    others: Sequence[TableSource] = (),
    permutations: int | None = None,
    product: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Fitted:
    """Fit and validate a classifier of the classes in the column `target`.

    `coverage` is the share of known material that should be no outlier, 0.95 by default.
    `options` are those of `RowSettings` and the settings of `ClassifierRecipe`.
    """
    selection, settings = split(options)
    made = fitting.classify(
        as_table(table),
        target,
        ClassifierRecipe.of(method=method, **settings),
        selection,
        accept=listed(accept),
        sure=sure,
        gate=gate,
        coverage=coverage,
        others=list(map(as_table, others)),
        permutations=permutations,
        product=product,
        progress=progress,
    )
    return Fitted(made.file, made.fit_for_use, lambda: classification_report(made))
