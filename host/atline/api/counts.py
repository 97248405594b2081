"""The function behind `atline counts`."""

from atline.api.fitted import Fitted
from atline.api.validate import validate
from atline.counting import learning
from atline.data import CountLog
from atline.report.blocks import Block, Heading
from atline.report.model import describe_model


def learn_counts(
    log: CountLog,
    *,
    false_alarms: str = "5%",
    length: int | None = None,
    interval_s: float | None = None,
    product: str | None = None,
) -> Fitted:
    """Learn a source and counter from a log of counts."""

    file = learning.learn_counts(
        log, length=length, interval_s=interval_s, false_alarms=false_alarms, product=product
    )

    def report() -> list[Block]:
        own_log = validate(file.model, log).blocks
        return [*describe_model(file.model), Heading("On its own log"), *own_log]

    return Fitted(file, report=report)
