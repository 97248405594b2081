"""The function behind `atline classify`."""

from collections.abc import Sequence
from typing import Unpack

from atline.api.fitted import Fitted, RowOptions, split
from atline.api.inputs import Progress, TableSource, as_table, listed, silent
from atline.classification import fitting
from atline.classification.tuning import ClassifierRecipe
from atline.data.arguments import checked
from atline.report.classification import classification_report


class ClassifierOptions(RowOptions, total=False):
    pretreat: str | None
    reduce: str
    order: str
    components: int | None
    neighbours: int | None
    basis_size: int | None


@checked
def classify(
    table: TableSource,
    target: str,
    method: str = "lda",
    *,
    accept: str | Sequence[str] = (),
    sure: float = 0.8,
    gate: str = "depth",
    others: Sequence[TableSource] = (),
    permutations: int = 99,
    product: str | None = None,
    progress: Progress = silent,
    **options: Unpack[ClassifierOptions],
) -> Fitted:
    """Fit and validate a classifier of the classes in the column `target`."""

    selection, settings = split(options)
    made = fitting.classify(
        as_table(table),
        target,
        ClassifierRecipe.of(method, **settings),
        selection,
        accept=listed(accept),
        sure=sure,
        gate=gate,
        others=list(map(as_table, others)),
        permutations=permutations,
        product=product,
        progress=progress,
    )
    return Fitted(made.file, made.fit_for_use, lambda: classification_report(made))
