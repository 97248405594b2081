"""Dark and white references, which turn intensities into absorbances while they are fresh."""

from math import log10

from atline_device.core.driver import Fault, Reading
from atline_device.core.events import DARK, REFUSED, WHITE, Note
from atline_device.core.repacks import average
from atline_shared import Reason
from atline_shared.channels import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Identity
    from atline_device.core.product import Product
    from atline_device.core.records import Reference
    from atline_device.core.settings import Settings

HOW = {DARK: "Block the beam", WHITE: "Present the white tile"}
# These limits are judgements. Each is well beyond the noise of a working instrument.
LEAST_WHITE = 10  # Times the floor, which leaves room for an absorbance of 1.
MOST_DARK = 0.1  # Of white. Any more, and something was in the beam.
MOST_CHANGE = 0.1  # Between one white and the next, unless the operator confirms it.
MOST_UNREST = 0.05  # Between the scans of one white.
MOST_RISE = 0.002  # Of white, between one dark and the next. It moves an absorbance of 1 by 0.01.
LIKE_WHITE = 0.98  # Of white. Hardly any product is as bright as a tile.
DOUBT_MS = 300_000  # A second look confirms a reference only if it comes within five minutes.
FROZEN = "no change when the lamp is switched: the sensor is frozen, or the lamp is dead"
_NO_DARK, _NO_WHITE = "the dark reference was not taken: ", "the white reference was not taken: "
_TOO_LIKE = "dark is too like white. Block the beam, and take the dark reference again"


def _share(values: "list[float]", white: "list[float]") -> float:
    """The largest share of white that any channel has. With no white it is 0."""
    return max([value / full for value, full in zip(values, white) if full > 0] + [0])


def _change(values: "list[float]", before: "list[float]") -> float:
    return sum([abs(a - b) for a, b in zip(values, before)]) / (sum(map(abs, before)) or 1)


class References:
    """A reference holds only for the instrument and settings that it was taken with."""

    def __init__(self, settings: "Settings") -> None:
        self._life_ms = round(settings.reference_hours * 3_600_000)
        self._wanted_scans = settings.reference_scans
        self._reflectance = settings.readout == "reflectance"
        self._taken: dict[str, tuple[Reference, int | None]] = {}
        self._scans: list[list[float]] = []
        self._setup: list[object] = []
        # A model with no gate cannot tell the tile from a pale sample, so a person must.
        self.ungated = False

    def adopt(self, identity: "Identity") -> None:
        self._identity = identity
        self._setup = [identity.name, identity.serial, identity.channels, identity.settings]

    def recall(self, note: Note, taken_ms: "int | None") -> None:
        """A reference whose age cannot be known, with `taken_ms` None, has expired."""
        self._taken.pop(REFUSED + note.kind, None)
        if note.detail:  # A refusal has one only if it casts doubt on its subject, dark or white.
            self._taken[note.kind + note.subject] = (note.detail, taken_ms)

    def left_ms(self, kind: str, now_ms: int) -> int:
        taken_ms = None if self._flaw(kind) else self._taken[kind][1]
        return 0 if taken_ms is None else max(0, taken_ms + self._life_ms - now_ms)

    def missing(self, now_ms: int) -> "Reason | None":
        """What the operator must do before a sample can be measured, if anything."""
        for kind in (DARK, WHITE):
            if not self.left_ms(kind, now_ms):
                text = f"the {kind} reference {self._flaw(kind) or 'has expired'}. {HOW[kind]}"
                return Reason("dark_due" if kind == DARK else "white_due", text)
        return None

    def take(self, kind: str, scan: "Reading | Fault", now_ms: int) -> "Note | None":
        """Add a scan. Gives a note once the reference has been accepted or refused."""
        if isinstance(scan, Fault):
            self._scans = []
            return Note(REFUSED, f"the {kind} reference was not taken: {scan.text}")
        self._scans.append(scan.values)
        if len(self._scans) < self._wanted_scans:
            return None
        scans, self._scans = self._scans, []
        values = average(scans)
        if kind == DARK:
            return self._take_dark(values, now_ms)
        if min(values) <= LEAST_WHITE * self._identity.floor:
            advice = "Present the white tile, check the lamp, or raise the gain"
            return Note(
                REFUSED, f"{_NO_WHITE}too little light at {self._weakest(values)}. {advice}"
            )
        if max([_change(scan, values) for scan in scans]) > MOST_UNREST:
            advice = "Keep the white tile still, and take it again"
            return Note(REFUSED, f"{_NO_WHITE}its scans differ. {advice}")
        return self._take_white(values, now_ms)

    def apply(
        self, reading: Reading, product: "Product | None", events: "list[Any]", now_ms: int
    ) -> "Reading | Fault":
        """The referenced reading. If it casts doubt on the white, a note is added to `events`."""
        dark, white = self._values(DARK), self._values(WHITE)
        raw = dict(reading.raw, dark=dark, white=white)
        if not any(reading.values):
            return Fault("frozen", FROZEN, reading.sample, raw)
        light = [value - zero for value, zero in zip(reading.values, dark)]
        if min(light) <= self._identity.floor:
            cause = "the sample is too dark, the lamp has failed, or the sensor is frozen"
            text = f"too little light at {self._weakest(light)}: {cause}"
            return Fault("too_dark", text, reading.sample, raw)
        ratios = [value / (full - zero) for value, full, zero in zip(light, white, dark)]
        brightness = sum(ratios) / len(ratios)
        if self._confirmed():  # With no gate, nothing else would stop a reading far over white.
            suspect = self.ungated and brightness > 1 + MOST_CHANGE
        else:
            suspect = brightness > LIKE_WHITE and not self._allows(product, ratios)
        if suspect:
            text = "the sample is as bright as the white reference, or brighter. Either the tile "
            text += "is in place, or a sample was taken as white. If so, take the white again"
            if brightness > 1 + MOST_UNREST:
                message = "the white reference is withdrawn, as a sample is brighter"
                events.append(self._doubt(WHITE, message, white, now_ms))
            return Fault("like_white", text, reading.sample, raw)
        values = ratios if self._reflectance else [-log10(ratio) for ratio in ratios]
        return Reading(values, reading.sample, raw)

    def _values(self, kind: str) -> "list[float]":
        detail = self._taken[kind][0] if kind in self._taken else None
        return detail["values"] if detail and detail["setup"] == self._setup else []

    def _flaw(self, kind: str) -> str:
        """What is wrong with a reference, other than its age."""
        if self._values(REFUSED + kind):
            return "is in doubt"
        if not self._values(kind):
            return "is missing"
        if kind == WHITE and self.ungated and not self._confirmed():
            return "may be a sample, and must be taken a second time"
        return ""

    def _weakest(self, values: "list[float]") -> str:
        channel = self._identity.channels[values.index(min(values))]
        return describe([channel], self._identity.unit)

    def _take_dark(self, dark: "list[float]", now_ms: int) -> Note:
        """A dark sample mistaken for a blocked beam would shift every later result too."""
        before, white = self._values(DARK), self._values(WHITE)
        if self.left_ms(WHITE, now_ms) and _share(list(map(abs, dark)), white) > MOST_DARK:
            return Note(REFUSED, _NO_DARK + _TOO_LIKE)

        def rise(since: "list[float]") -> float:
            return _share([a - b - self._identity.floor for a, b in zip(dark, since)], white)

        doubted = self._just_refused(DARK, now_ms)
        if rise(before) <= MOST_RISE or (doubted and rise(doubted) <= MOST_RISE):
            return self._keep(DARK, "the dark reference is taken", dark, now_ms)
        advice = "it is brighter than the last. If the beam is blocked, take it again to confirm"
        return self._doubt(DARK, _NO_DARK + advice, dark, now_ms)

    def _take_white(self, white: "list[float]", now_ms: int) -> Note:
        """A sample mistaken for the tile would shift every later result.

        So a white that differs from the last stops measuring, until one of the two is seen again.
        A first white has nothing to go by, and gives way at once to a brighter one.
        """
        before, dark = self._values(WHITE), self._values(DARK)
        if self.left_ms(DARK, now_ms) and _share(list(map(abs, dark)), white) > MOST_DARK:
            return self._doubt(DARK, _NO_WHITE + _TOO_LIKE, dark, now_ms)
        change, taken = _change(white, before) if before else 0, "the white reference is taken"
        doubted = self._just_refused(WHITE, now_ms)
        again = doubted and _change(white, doubted) <= MOST_UNREST
        if change > MOST_UNREST and sum(white) > sum(before) and not (self._confirmed() or again):
            why = f"It is {100 * change:.0f}% brighter than the last, which may have been a sample"
            return self._keep(WHITE, f"{taken}. {why}: distrust the results since", white, now_ms)
        if change <= MOST_CHANGE or again:
            # A second white that is only somewhat like the first may be the sample of the two.
            twice = bool(before) and (self._confirmed() or not MOST_UNREST < change <= MOST_CHANGE)
            advice = "" if twice or self.ungated else ". Take it once more, to confirm it"
            return self._keep(WHITE, taken + advice, white, now_ms, twice)
        why = f"it differs from the last by {100 * change:.0f}%"
        advice = "If the clean white tile is in place, take it again to confirm"
        return self._doubt(WHITE, f"{_NO_WHITE}{why}. {advice}", white, now_ms)

    def _keep(
        self, kind: str, message: str, values: "list[float]", now_ms: int, confirmed: bool = False
    ) -> Note:
        note = Note(kind, message, {"values": values, "setup": self._setup, "confirmed": confirmed})
        self.recall(note, now_ms)
        return note

    def _doubt(self, kind: str, message: str, values: "list[float]", now_ms: int) -> Note:
        note = Note(REFUSED, message, {"values": values, "setup": self._setup}, kind)
        self.recall(note, now_ms)
        return note

    def _just_refused(self, kind: str, now_ms: int) -> "list[float]":
        values = self._values(REFUSED + kind)
        refused_ms = self._taken[REFUSED + kind][1] if values else None
        return values if refused_ms is not None and now_ms - refused_ms <= DOUBT_MS else []

    def _confirmed(self) -> bool:
        return self._taken[WHITE][0].get("confirmed", False)

    def _allows(self, product: "Product | None", ratios: "list[float]") -> bool:
        """Whether a sample may be so bright. With no model, all may but the white itself."""
        if product is None:
            return max([abs(ratio - 1) for ratio in ratios]) > MOST_UNREST
        assert product.model.gate  # Any other model measures only against a confirmed white.
        edge = product.model.gate.band["high" if self._reflectance else "low"]
        return bool(
            sum([x if self._reflectance else 10**-x for x in edge]) > LIKE_WHITE * len(edge)
        )
