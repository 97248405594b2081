"""A counter's check source, which is judged and remembered as a photometer's check sample is."""

from atline_device.core.assay import Value
from atline_shared import Evaluation

CHECKED = ("rate", "net_rate")  # The values that a check source may be known by.


class WholeCounter:
    """A check speaks for a product. Screening has none, so the counter itself stands in."""

    name, digest = "the counter", "counter"

    def __init__(self) -> None:
        self.model = self
        self.adjustment: dict[str, object] = {}

    def evaluate(self, reading: "list[float]", limited: bool) -> Evaluation:
        return Evaluation([Value(name, rate) for name, rate in zip(CHECKED, reading)])
