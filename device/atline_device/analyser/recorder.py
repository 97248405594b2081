"""The recorder puts the cycle's events in the journal, and holds them while the disk is full."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from atline_device import journal
from atline_device.analyser import clock, status
from atline_device.analyser.products import Change, ModelFile
from atline_device.analyser.upkeep import Upkeep
from atline_device.control.replies import Reply
from atline_device.core.cycle import RETRY_MS, Cycle
from atline_device.core.events import Measurement, Note
from atline_device.journal.chain import DAMAGE
from atline_shared import Reason

if TYPE_CHECKING:
    from atline_device.core.cycle import Happening

T = TypeVar("T")


class Recorder:
    def __init__(self, writer: journal.Writer, cycle: Cycle, given: ModelFile | None) -> None:
        self.writer, self._cycle, self._given = writer, cycle, given
        self.full: Reason | None = None  # Why nothing can be stored at present.
        self._held: tuple[list[Happening], journal.Moment] | None = None
        self._retry_ms = 0
        self.upkeep = Upkeep(writer)
        self._told: str | None = None
        self._hold()

    def tend(self) -> Note | None:
        """Look after the journal for a moment. Gives any news of damage, once."""
        self.upkeep.tend()
        self._hold()
        told, self._told = self._told, self.upkeep.damage
        if self._told in (None, told):
            return None
        return Note(DAMAGE, f"the journal was damaged, and is salvaged: {self._told}")

    def obey(self, fields: Mapping[str, object]) -> Reply:
        """Carry out a request that concerns the journal alone."""
        reply = self._despite_damage(lambda: self.upkeep.obey(fields))
        self._hold()
        return reply

    def store(self, events: "list[Happening]") -> list[Reply]:
        """What to say of each event, now that it is on disk. If the disk is `full`, nothing."""
        moment = clock.moment()
        try:
            return self._despite_damage(lambda: self._commit(events, moment))
        except journal.NoRoom as error:
            cause = f"the disk is full or failing: {str(error).rstrip('.')}"
            self._held, self.full = (events, moment), Reason("cannot_store", cause)
            self._retry_ms = moment.uptime_ms + RETRY_MS
            return []

    def retry(self) -> None:
        """Store what was held, if there is room by now. It is too old to show."""
        if (held := self._held) and clock.now_ms() >= self._retry_ms:
            self._retry_ms = clock.now_ms() + RETRY_MS
            with suppress(journal.NoRoom):
                self._despite_damage(lambda: self._commit(*held))
                self._held = self.full = None

    def store_change(self, change: Change, switching: bool) -> journal.Moment:
        moment = self._despite_damage(lambda: self._commit_change(change, switching))
        self.upkeep.review_adjustments()
        self._hold()
        return moment

    def _hold(self) -> None:
        self._cycle.hold = self.upkeep.hold_on(self._cycle.analysis.product)

    def _despite_damage(self, write: Callable[[], T]) -> T:
        try:
            return write()
        except journal.Damaged:
            self.upkeep.salvage()
            self._hold()
            return write()

    def _commit_change(self, change: Change, switching: bool) -> journal.Moment:
        moment = clock.moment()
        with self.writer.transaction():
            if change.file:
                self.writer.keep_model(change.file.model.digest, change.file.content)
            self.writer.note(moment, change.note)
            if switching:
                self._begin()
        return moment

    def _commit(self, events: "list[Happening]", moment: journal.Moment) -> list[Reply]:
        """One commit, so that a result and what follows from it stand or fall together."""
        replies: list[Reply] = []
        with self.writer.transaction():
            for event in events:
                if isinstance(event, Measurement):
                    line = self.writer.append(moment, event)
                    line["earlier"] = self.writer.earlier(event.sample, line["seq"] or 0)
                    replies.append({"result": line, "units": self._cycle.analysis.units})
                elif isinstance(event, Note):
                    self.writer.note(moment, event)
                    replies.append(status.noted(event, self._cycle))
                else:
                    self._begin()
                    replies.append({"instrument": status.instrument(event, self._cycle)})
        return replies

    def _begin(self) -> None:
        cycle = self._cycle
        assert cycle.identity
        if self._given:
            self.writer.keep_model(self._given.model.digest, self._given.content)
        self.writer.begin(
            cycle.settings, cycle.identity, cycle.analysis.product, cycle.analysis.units
        )
