"""What watching a line and screening samples share: the assay, the tube and a latched alarm."""

from atline_device.core.assay import ACTIVITY, GROSS, MASS, NET, Assay
from atline_device.core.events import ACKNOWLEDGE, ALARM, Note
from atline_device.core.tube import Tube
from atline_shared import AtlineError, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Count
    from atline_device.core.events import Measurement
    from atline_device.core.product import Product
    from atline_device.core.settings import Settings


class Counter:
    def __init__(self, settings: "Settings", net: bool, activity: bool) -> None:
        self._settings, self._tube = settings, Tube()
        self.product: Product | None = None
        self.units = dict(
            GROSS + (NET if net else ()) + (ACTIVITY + MASS if net and activity else ())
        )
        self.alarm: str | None = None
        self._known: dict[str, Any] = {}
        self._assay = Assay(settings, {})

    def recall(self, note: Note, at_ms: "int | None") -> None:
        if note.kind in (ALARM, ACKNOWLEDGE):
            self.alarm = note.detail["reason"] if note.kind == ALARM else None

    def acknowledge(self) -> "list[Note]":
        if self.alarm is None:
            raise AtlineError("there is no alarm to acknowledge.")
        note, self.alarm = Note(ACKNOWLEDGE, "acknowledged: " + self.alarm), None
        return [note]

    def lapse(self, now_ms: int, why: "str | None" = None) -> "list[Measurement]":
        return []

    def _latched(self) -> "list[Reason]":
        text = f"an alarm awaits acknowledgement: {self.alarm}"
        return [Reason("alarm_latched", text)] if self.alarm else []

    def _hear(self, count: "Count", known: "dict[str, Any]", most: float = 1e9) -> "Reason | None":
        """Take up what is known for this count, and give any fault of the tube.

        The tube's silence is held against the background, but against no more than `most`.
        """
        if count.dead_time_us is not None:
            known["dead_time_us"] = count.dead_time_us
        if known != self._known:
            self._known, self._assay = known, Assay(self._settings, known)
        background = min(self._assay.background_rate, most)
        return self._tube.fault(count, self._assay.dead_time, background)

    def _raw(self, counts: float, seconds: float) -> "dict[str, Any]":
        """All that `verify` needs beside the settings, to work the result out again."""
        return dict(self._known, counts=counts, seconds=seconds)
