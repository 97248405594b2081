"""Looking after the journal between results: damage, archived records, and the room left."""

import os
import shutil
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from atline_device import journal
from atline_device.analyser import clock
from atline_device.analyser.products import Products
from atline_device.control.replies import Noted, Reply
from atline_device.control.requests import NAME, Request
from atline_device.core.events import Note
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_device.journal.archive import Cut
from atline_device.journal.chain import DAMAGE_ACKNOWLEDGED
from atline_device.journal.losses import Unproven
from atline_shared import AtlineError, Reason

ACKNOWLEDGE_DAMAGE, ARCHIVE = "acknowledge-damage", "archive"
COMMANDS = (ACKNOWLEDGE_DAMAGE, ARCHIVE)
HOW_TO_ACKNOWLEDGE = "`atline-device acknowledge-damage --operator NAME`"
# These are judgements. A turn takes about half a millisecond, so the patrol proves a million
# results in an hour, and delays no verdict noticeably.
TURN_MS, PATROLLED_AT_ONCE, PATROL_EVERY_MS = 50, 15, 86_400_000
SURVEY_MS, SURVEYS_KEPT = 60_000, 7 * 24 * 60  # A week has both its work days and its weekend.
# On a full disk, an archive could not even be noted. So a file holds back room for that, and for
# emptying the write-ahead log, from when the disk has less than `LOW_BYTES`.
RESERVE_NAME, RESERVE_BYTES, LOW_BYTES = "reserve", 16_000_000, 500_000_000


class Forecast:
    """The days until the disk is full, from how the journal has grown by the steady clock."""

    def __init__(self) -> None:
        self._sizes: deque[tuple[int, int]] = deque(maxlen=SURVEYS_KEPT)
        self.days_left: float | None = None

    def due(self, now_ms: int) -> bool:
        return not self._sizes or now_ms >= self._sizes[-1][0] + SURVEY_MS

    def add(self, now_ms: int, used_bytes: int, room_bytes: int) -> None:
        self._sizes.append((now_ms, used_bytes))
        grown = sum(max(0, b[1] - a[1]) for a, b in pairwise(self._sizes))  # Archiving shrinks it.
        days = (now_ms - self._sizes[0][0]) / 86_400_000
        self.days_left = round(room_bytes * days / grown, 1) if grown else None


class Upkeep:
    def __init__(self, writer: journal.Writer) -> None:
        self.writer, self.forecast = writer, Forecast()
        self.damage: str | None = None  # What nobody has acknowledged yet.
        self._hold: Reason | None = None
        self._turn_ms = self._patrol_ms = clock.now_ms() + TURN_MS
        self._patrol: Iterator[None] = iter(())
        self._clearing = bool(writer.head().floor_link)
        self._review()

    def tend(self) -> None:
        """Do a moment's work, if its turn has come."""
        now_ms = clock.now_ms()
        if now_ms < self._turn_ms and not self._clearing:
            return
        self._turn_ms = now_ms + TURN_MS
        with suppress(journal.NoRoom):  # The next result says so.
            try:
                self._work(now_ms)
            except journal.Damaged:
                self.salvage()

    def salvage(self) -> None:
        self.writer.salvage()
        self._review()

    def hold_on(self, product: Product | None) -> Reason | None:
        """Why damage keeps this product from being measured, if it does."""
        if self._hold or not (product and product.constituents):
            return self._hold
        if not self._unproven.covers(product.name, product.model.digest):
            return None
        return Reason(
            "state_lost",
            f"the adjustment of {product.name} may have been lost to damage. Have the chemist "
            "enter all of it again with `atline-device adjust`, as a bias of 0 if there is none",
        )

    def review_adjustments(self) -> None:
        self._unproven = Unproven.of(self.writer.state())

    def obey(self, fields: Mapping[str, object]) -> Reply:
        """Carry out `ARCHIVE` or `ACKNOWLEDGE_DAMAGE`."""
        operator = Request({"command": NAME, "operator": fields.get("operator")}).operator
        archiving = fields["command"] == ARCHIVE
        note = self._archive(fields, operator) if archiving else self._acknowledge(operator)
        noted = Noted(kind=note.kind, message=note.message, obstacle=None, obstacle_code=None)
        return {"note": noted}

    def _work(self, now_ms: int) -> None:
        if self._clearing:
            self._clearing = False  # It stays so if the disk refuses, until the next survey.
            self._clearing = self.writer.clear_archived()
        elif self.writer.salvage_if_flagged():
            self._review()
        elif self.forecast.due(now_ms):
            self._survey(now_ms)
        elif now_ms >= self._patrol_ms:
            self._patrol = self.writer.patrol(PATROLLED_AT_ONCE)
            self._patrol_ms = now_ms + PATROL_EVERY_MS
        else:
            next(self._patrol, None)

    def _survey(self, now_ms: int) -> None:
        folder, (used, reusable) = self.writer.path.parent, self.writer.used_and_free_bytes()
        self._clearing = bool(self.writer.head().floor_link)
        free = 0
        with suppress(OSError):
            free = shutil.disk_usage(folder).free
            if 2 * RESERVE_BYTES < free < LOW_BYTES and hasattr(os, "posix_fallocate"):
                with open(folder / RESERVE_NAME, "xb") as reserve:
                    os.posix_fallocate(reserve.fileno(), 0, RESERVE_BYTES)
        self.forecast.add(now_ms, used, free + reusable)

    def _review(self) -> None:
        self._patrol, self._patrol_ms = iter(()), clock.now_ms()
        losses = [loss for loss in self.writer.losses() if not loss.acknowledged]
        self.damage = "; ".join(f"on {loss.found[:10]}, {loss}" for loss in losses[-3:]) or None
        self._hold = None
        self.review_adjustments()
        if any(loss.held for loss in losses):
            self._hold = Reason(
                "state_lost",
                "the journal was damaged, and an adjustment, model, reference, check or alarm may "
                "be lost. Have the chemist compare the product and its adjustment with the "
                f"laboratory's records, put them right, and run {HOW_TO_ACKNOWLEDGE}",
            )

    def _acknowledge(self, operator: str) -> Note:
        if not self.damage:
            raise AtlineError("there is no damage to acknowledge.")
        if not operator:
            raise AtlineError("say who acknowledges the damage, with --operator NAME.")
        Products(self.writer, Settings(), None).selected()  # Its model must be back.
        note = Note(DAMAGE_ACKNOWLEDGED, f"acknowledged the damage to the journal: {self.damage}")
        note.operator = operator
        with self.writer.transaction():
            self.writer.note(clock.moment(), note)
        if self._hold:
            note.message += (
                ". A calibration stays held until its adjustment has been entered again. Take "
                "any references again, and measure the check sample"
            )
        self._review()
        return note

    def _archive(self, fields: Mapping[str, object], operator: str) -> Note:
        cut = Cut._make(map(fields.get, Cut._fields))
        if tuple(map(type, cut)) != (int, int, str, str) or not 0 < cut.seq < 2**63:
            raise AtlineError("that names no archive. Use `atline-device archive`.")
        (self.writer.path.parent / RESERVE_NAME).unlink(missing_ok=True)
        note = self.writer.raise_floor(cut, clock.moment(), operator)
        self._clearing = True
        return note
