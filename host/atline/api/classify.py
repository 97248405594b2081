"""The function behind `atline classify`."""

from collections.abc import Sequence
from typing import Unpack

from atline.api.fitted import Fitted, Progress, RowOptions, listed, silent, split
from atline.classification import fitting
from atline.classification.tuning import ClassifierRecipe
from atline.data import Table
from atline.report.classification import classification_report


class ClassifierOptions(RowOptions, total=False):
    pretreat: str | None
    reduce: str
    order: str
    components: int | None
    neighbours: int | None
    basis_size: int | None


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
    progress: Progress = silent,
    **options: Unpack[ClassifierOptions],
) -> Fitted:
    """Fit and validate a classifier of the classes in the column `target`."""

    selection, settings = split(options)
    made = fitting.classify(
        table,
        target,
        ClassifierRecipe.of(method, **settings),
        selection,
        accept=listed(accept),
        sure=sure,
        gate=gate,
        others=others,
        permutations=permutations,
        product=product,
        progress=progress,
    )
    return Fitted(made.file, made.fit_for_use, lambda: classification_report(made))
