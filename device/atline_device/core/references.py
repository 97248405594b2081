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
LIKE_WHITE = 0.98  # Of white. Hardly any product is as bright as a tile.
DOUBT_MS = 300_000  # A second look confirms a white only if it comes within five minutes.
FROZEN = "no change when the lamp is switched: the sensor is frozen, or the lamp is dead"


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

    def adopt(self, identity: "Identity") -> None:
        self._identity = identity
        self._setup = [identity.name, identity.serial, identity.channels, identity.settings]

    def recall(self, note: Note, taken_ms: "int | None") -> None:
        """A reference whose age cannot be known, with `taken_ms` None, has expired."""
        if note.kind == WHITE:
            self._taken.pop(REFUSED, None)
        if note.detail:  # A refusal has one only if it casts doubt on the white.
            self._taken[note.kind] = (note.detail, taken_ms)

    def left_ms(self, kind: str, now_ms: int) -> int:
        holds = self._values(kind) and not (kind == WHITE and self._values(REFUSED))
        taken_ms = self._taken[kind][1] if holds else None
        return 0 if taken_ms is None else max(0, taken_ms + self._life_ms - now_ms)

    def missing(self, now_ms: int) -> "Reason | None":
        """What the operator must do before a sample can be measured, if anything."""
        for kind in (DARK, WHITE):
            if not self.left_ms(kind, now_ms):
                state = "has expired" if self._values(kind) else "is missing"
                state = "is in doubt" if kind == WHITE and self._values(REFUSED) else state
                text = f"the {kind} reference {state}. {HOW[kind]}"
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
        objection = self._objection(kind, values, scans, now_ms)
        if objection:
            return Note(REFUSED, f"the {kind} reference was not taken: {objection}")
        if kind == WHITE:
            return self._take_white(values, now_ms)
        return self._keep(DARK, "the dark reference is taken", values, now_ms)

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
        if brightness > LIKE_WHITE and not (self._confirmed() or self._allows(product, ratios)):
            text = "the sample is as bright as the white reference, or brighter. Either the tile "
            text += "is in place, or a sample was taken as white. If so, take the white again"
            if brightness > 1 + MOST_CHANGE:
                message = "the white reference is withdrawn, as a sample is brighter"
                events.append(self._keep(REFUSED, message, white, now_ms))
            return Fault("like_white", text, reading.sample, raw)
        values = ratios if self._reflectance else [-log10(ratio) for ratio in ratios]
        return Reading(values, reading.sample, raw)

    def _values(self, kind: str) -> "list[float]":
        detail = self._taken[kind][0] if kind in self._taken else None
        return detail["values"] if detail and detail["setup"] == self._setup else []

    def _weakest(self, values: "list[float]") -> str:
        channel = self._identity.channels[values.index(min(values))]
        return describe([channel], self._identity.unit)

    def _objection(
        self, kind: str, values: "list[float]", scans: "list[list[float]]", now_ms: int
    ) -> "str | None":
        if kind == WHITE and min(values) <= LEAST_WHITE * self._identity.floor:
            advice = "Present the white tile, check the lamp, or raise the gain"
            return f"too little light at {self._weakest(values)}. {advice}"
        if kind == WHITE and max([_change(scan, values) for scan in scans]) > MOST_UNREST:
            return "its scans differ. Keep the white tile still, and take it again"
        other = WHITE if kind == DARK else DARK
        if self.left_ms(other, now_ms):
            pair = {kind: values, other: self._values(other)}
            if any(abs(dark) > MOST_DARK * white for dark, white in zip(pair[DARK], pair[WHITE])):
                return "dark is too like white. Block the beam, and take the dark reference again"
        return None

    def _take_white(self, white: "list[float]", now_ms: int) -> Note:
        """A sample mistaken for the tile would shift every later result.

        So a white that differs from the last stops measuring, until one of the two is seen again.
        A first white has nothing to go by, and gives way at once to a brighter one.
        """
        before, doubted = self._values(WHITE), self._values(REFUSED)
        change, message = _change(white, before) if before else 0, "the white reference is taken"
        doubted_ms = self._taken[REFUSED][1] if doubted else None
        recent = doubted_ms is not None and now_ms - doubted_ms <= DOUBT_MS
        if change <= MOST_CHANGE or (recent and _change(white, doubted) <= MOST_UNREST):
            return self._keep(WHITE, message, white, now_ms, bool(before))
        if sum(white) > sum(before) and not self._confirmed():
            message += f". It is {100 * change:.0f}% brighter than the last, which may have been "
            return self._keep(
                WHITE, message + "a sample: distrust the results since", white, now_ms
            )
        message = (
            f"the white reference was not taken: it differs from the last by {100 * change:.0f}"
        )
        advice = "%. If the clean white tile is in place, take it again to confirm"
        return self._keep(REFUSED, message + advice, white, now_ms)

    def _keep(
        self, kind: str, message: str, values: "list[float]", now_ms: int, confirmed: bool = False
    ) -> Note:
        detail = {"values": values, "setup": self._setup, "confirmed": confirmed}
        note = Note(kind, message, detail, WHITE if kind == REFUSED else "")
        self.recall(note, now_ms)
        return note

    def _confirmed(self) -> bool:
        return self._taken[WHITE][0].get("confirmed", False)

    def _allows(self, product: "Product | None", ratios: "list[float]") -> bool:
        """Whether a sample may be so bright. With no model, all may but the white itself."""
        if product is None:
            return max([abs(ratio - 1) for ratio in ratios]) > MOST_UNREST
        if not product.model.gate:
            return False
        edge = product.model.gate.band["high" if self._reflectance else "low"]
        return bool(
            sum([x if self._reflectance else 10**-x for x in edge]) > LIKE_WHITE * len(edge)
        )
