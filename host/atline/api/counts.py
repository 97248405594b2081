"""The function behind `atline counts`."""

from atline.api.fitted import Fitted
from atline.api.inputs import LogSource, as_log, explaining
from atline.counting import learning
from atline.data.delimited import MAX_ROWS
from atline.data.scatter import with_fitted_scatter
from atline.report.blocks import Block, Heading
from atline.report.model import describe_model
from atline.support.arguments import checked
from atline_shared import AtlineError
from atline_shared.errors import Option
from atline_shared.header import Watch


@checked
def counts(
    log: LogSource,
    *,
    false_alarms: str = "1/month",
    watch: Watch = "both",
    length: int | None = None,
    interval_s: float | None = None,
    product: str | None = None,
) -> Fitted:
    """Learn a source and counter from a log of counts."""
    if length is not None and not 1 <= length <= MAX_ROWS:
        raise AtlineError(Option("length"), f" is a number of counts, so cannot be {length}")
    with explaining(log := as_log(log, learning=True)):
        file = learning.learn_counts(
            log,
            length=length,
            interval_s=interval_s,
            false_alarms=false_alarms,
            watch=watch,
            product=product,
        )
    log = with_fitted_scatter(log, file.model.header["counts"]["dispersion"])

    def report() -> list[Block]:
        from atline.api.validate import validate

        own_log = validate(file.model, log).findings
        return [*describe_model(file.model), Heading("On its own log"), *own_log]

    return Fitted(file, report=report, read_as=log.read_as)


learn_counts = counts  # Both names are public.
