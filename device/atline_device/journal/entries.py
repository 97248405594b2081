"""The journal's records, in the forms that readers get them."""

import json
import struct
from datetime import datetime
from typing import NamedTuple

from atline_device.core.driver import Identity
from atline_device.core.events import Note, record
from atline_device.core.records import Outcome, Record
from atline_device.core.settings import Settings
from atline_device.journal.chain import Row
from atline_shared.columns import released_code


class Moment(NamedTuple):
    """A point in time, with what is needed to tell its age after a restart."""

    time: str
    synchronised: bool
    boot: str | None
    uptime_ms: int

    def on_clock_of(self, now: "Moment") -> int | None:
        """This moment on the present steady clock, or None if there is no telling."""
        if self.boot and self.boot == now.boot:
            return self.uptime_ms if self.uptime_ms <= now.uptime_ms else None
        age = datetime.fromisoformat(now.time) - datetime.fromisoformat(self.time)
        if self.synchronised and now.synchronised and age.total_seconds() >= 0:
            return now.uptime_ms - round(1000 * age.total_seconds())
        return None


class Logged(NamedTuple):
    time: str
    operator: str
    kind: str
    message: str


class Setup(NamedTuple):
    instrument: Identity
    options: Settings
    model: str | None
    product: str | None
    units: dict[str, str]
    channels: list[float] | list[str]
    unit: str
    settings: dict[str, float | str]


class Entry(NamedTuple):
    seq: int
    time: str
    synchronised: bool
    setup: int
    sample: str
    verdict: str | None
    outcome: Outcome
    reading: tuple[float, ...]
    model: str | None

    def record(self) -> Record:
        return record(self.seq, self.time, self.sample, self.verdict, self.outcome, self.model)


def as_entry(row: Row, model: str | None) -> Entry:
    _, seq, time, synchronised, setup, sample, verdict, stored, _, reading = row.fields
    outcome = json.loads(stored)
    if "codes" not in outcome:
        outcome["codes"] = [released_code(text, verdict) for text in outcome["reasons"]]
    return Entry(seq, time, synchronised, setup, sample, verdict, outcome, unpacked(reading), model)


def as_setup(row: Row) -> Setup:
    _, instrument, options, model, product, units = row.fields
    found, chosen = Identity(**json.loads(instrument)), Settings(**json.loads(options))
    axis = found.channels, found.unit, found.settings
    return Setup(found, chosen, model, product, json.loads(units), *axis)


def lost_setup() -> Setup:
    """The stand-in for a setup that is lost. Its results keep their values and verdicts."""
    return Setup(Identity("", "", [], ""), Settings(), None, None, {}, [], "", {})


def as_note(row: Row) -> tuple[Note, Moment]:
    _, kind, subject, message, _, _, *moment = row.fields
    return Note(kind, message, row.detail, subject), Moment(*moment)


def as_logged(row: Row) -> Logged:
    _, kind, _, message, _, operator, time, *_ = row.fields
    return Logged(time, operator, kind, message)


def unpacked(reading: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(reading) // 8}d", reading)
