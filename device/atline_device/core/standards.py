"""A counter's measured background and efficiency, which hold only for that counter."""

from math import log, sqrt

from atline_device.core.events import BACKGROUND, REFUSED, STANDARD, Note
from atline_device.core.poisson import K_BOTH, surprise
from atline_shared import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.assay import Value
    from atline_device.core.settings import Settings

HOW = "Take every sample and source away"
MOST_SURPRISE = 3.3  # SDs from the last one, which chance gives one time in a thousand.
MOST_DOUBT = 0.2  # A standard's net rate must be known to this share, at 95%. A judgement.
_DOUBTED = REFUSED + BACKGROUND


class Standards:
    def __init__(self, settings: "Settings", instrument: "list[object]") -> None:
        self._life_ms = round(settings.background_hours * 3_600_000)
        self._instrument = instrument  # The caller keeps this list true of the present counter.
        self._kept: dict[str, tuple[Any, int | None]] = {}

    def recall(self, note: Note, taken_ms: "int | None") -> None:
        """A background whose age cannot be known, with `taken_ms` None, has expired."""
        self._kept.pop(REFUSED + note.kind, None)
        if note.detail:
            self._kept[note.kind + note.subject] = (note.detail, taken_ms)

    def _get(self, kind: str, key: str = "values") -> "Any":
        detail = self._kept[kind][0] if kind in self._kept else None
        return detail[key] if detail and detail["setup"] == self._instrument else None

    def _keep(
        self, kind: str, message: str, values: "list[float]", now_ms: int, doubted: bool = False
    ) -> Note:
        detail = {"values": values, "setup": list(self._instrument), "why": message}
        note = Note(REFUSED, message, detail, kind) if doubted else Note(kind, message, detail)
        self.recall(note, now_ms)
        return note

    def left_ms(self, now_ms: int) -> int:
        sound = self._get(BACKGROUND) and not self._get(_DOUBTED)
        taken_ms = self._kept[BACKGROUND][1] if sound else None
        return 0 if taken_ms is None else max(0, taken_ms + self._life_ms - now_ms)

    def known(self, now_ms: int) -> "dict[str, Any]":
        """What holds now, for an `Assay`."""
        known = {"background": self._get(BACKGROUND)} if self.left_ms(now_ms) else {}
        sound = self._get(STANDARD) and not self._get(REFUSED + STANDARD)
        return dict(known, efficiency=self._get(STANDARD)) if sound else known

    def no_efficiency(self) -> Reason:
        why = self._get(REFUSED + STANDARD, "why") or "the efficiency is not known"
        return Reason("efficiency_due", why + ". Present a standard")

    def obstacle(self, now_ms: int, needed: bool) -> "Reason | None":
        """A doubted background may mean a soiled tube, so it matters even to a gross limit."""
        why = self._get(_DOUBTED, "why")
        if needed and not (why or self.left_ms(now_ms)):
            why = "the background " + ("has expired" if self._get(BACKGROUND) else "is missing")
        return Reason("background_due", f"{why}. {HOW}") if why else None

    def doubt(self, why: str, rate: float, seconds: float, now_ms: int) -> Note:
        return self._keep(BACKGROUND, why, [rate, seconds], now_ms, True)

    def take_background(self, rate: float, seconds: float, now_ms: int) -> Note:
        """One that differs from the last stops screening, until one of the two is seen again."""
        last, doubted = self._get(BACKGROUND), self._get(_DOUBTED)
        gaps = [abs(surprise(rate, seconds, *each)) for each in (last, doubted) if each]
        if last and min(gaps) > MOST_SURPRISE:
            why = f"the background has changed from {last[0]:.3f} to {rate:.3f} /s"
            advice = "Look for a source nearby or dirt on the tube, and count it again to confirm"
            return self.doubt(f"{why}. {advice}", rate, seconds, now_ms)
        width = K_BOTH * sqrt(rate / seconds)
        message = f"the background is {rate:.3f} +/- {width:.3f} /s, counted for {seconds:g} s"
        return self._keep(BACKGROUND, message, [rate, seconds], now_ms)

    def take_standard(self, net: "Value", bq: float, percent: float, now_ms: int) -> Note:
        """`percent` is the half-width of the 95% interval of the standard's own activity."""
        why = ""
        if not net.half_width < MOST_DOUBT * net.value:
            why = f"its net rate is only {net.shown()} +/- {net.half_width:.3f} /s"
        elif net.value > bq:
            why = f"{net.shown()} counts a second are more than {bq:g} Bq can give"
        if why:
            return Note(REFUSED, f"the standard was not taken: {why}")
        efficiency = net.value / bq
        doubt = sqrt((net.half_width / net.value) ** 2 + (percent / 100) ** 2)
        last, doubted = self._get(STANDARD), self._get(REFUSED + STANDARD)
        gaps = [
            K_BOTH * abs(log(efficiency / other)) / sqrt(doubt**2 + its_doubt**2)
            for other, its_doubt in [each for each in (last, doubted) if each]
        ]
        if last and min(gaps) > MOST_SURPRISE:
            why = f"the efficiency has changed from {last[0]:.4g} to {efficiency:.4g}"
            advice = "Check the activity that you gave, and count it again to confirm"
            return self._keep(STANDARD, f"{why}. {advice}", [efficiency, doubt], now_ms, True)
        message = f"the efficiency is {efficiency:.4g} counts a decay, +/- {100 * doubt:.1f}%"
        return self._keep(STANDARD, f"{message}, from {bq:g} Bq", [efficiency, doubt], now_ms)
