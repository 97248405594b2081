"""The function behind `atline transfer`."""

from os import PathLike

from atline.api.fitted import Fitted
from atline.api.inputs import TableSource, as_table
from atline.modelfile.sources import ModelSource, as_model
from atline.routine.refitting import check_refittable, refit
from atline.routine.transfer import as_if_on_second
from atline.support.arguments import checked
from atline.support.progress import Progress, silent


@checked
def transfer(
    model: ModelSource,
    table: TableSource,
    second: TableSource,
    *,
    first: TableSource | None = None,
    progress: Progress = silent,
) -> Fitted:
    """Carry a model, which was made from `table`, to a second instrument.

    `second` holds the transfer samples on that instrument. The same samples on the first are
    looked for in `first`, or else in `table`.
    """
    files = (model,) if isinstance(model, str | PathLike) else ()
    check_refittable(model := as_model(model))
    own = as_table(table, model)
    pair = [own if source is None else as_table(source, model) for source in (first, second)]
    return Fitted(refit(model, *as_if_on_second(model, own, *pair), progress), made_from=files)
