"""Which results a broker has yet to take. The journal is the queue, and one small file the mark."""

import hashlib
import json
import time
import uuid
from collections import deque
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from atline_device import journal
from atline_device.serve.following import Complaint, Follower

SAVE_S = 1.0  # A crash then repeats at most a second of results.
# A broker that dies loses what it had acknowledged and not yet passed on, so the last results go
# again. Mosquitto holds this many for a subscriber.
DOUBTFUL, DOUBTFUL_S = 1000, 60.0


def identify(reader: journal.Reader, entry: journal.Entry) -> str:
    """A result's id. It covers the time, as a restored journal uses numbers over again."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{reader.id} {entry.seq} {entry.time}"))


def _mark(reader: journal.Reader, seq: int) -> dict[str, Any]:
    entries = reader.after(seq - 1, 1)
    return {"seq": seq, "id": identify(reader, entries[0]) if entries else None}


def _recall(path: Path, reader: journal.Reader) -> int:
    """A mark holds only if this journal has the very result that it names."""
    with suppress(OSError, ValueError, LookupError, TypeError, OverflowError):
        mark = json.loads(path.read_bytes())
        if mark["id"] and mark == _mark(reader, mark["seq"]):
            return int(mark["seq"])
    return reader.head().floor_seq


def marks(folder: Path, reader: journal.Reader) -> dict[Path, int]:
    """The last result that each broker has taken, by the file that says so."""
    return {path: _recall(path, reader) for path in sorted(folder.glob("mqtt-*.json"))}


class Outbox:
    """An outbox serves one thread. Losing the mark costs repeats, and never a result."""

    def __init__(self, folder: Path, destination: str) -> None:
        self._path = folder / f"mqtt-{hashlib.sha256(destination.encode()).hexdigest()[:12]}.json"
        self._follower, self._complaint = Follower(folder, salvaging=True), Complaint()
        self._reader: journal.Reader | None = None
        self._seq = self._saved_seq = 0
        self._saved_s = 0.0
        self._taken: deque[tuple[float, int]] = deque(maxlen=DOUBTFUL)
        self._marked = False
        self._leave_mark()

    def waiting(self, limit: int) -> list[dict[str, Any]]:
        """The next messages, which stay next until they are `taken`."""
        self._leave_mark()
        try:
            reader = self._follower.reader()
            if reader and reader is not self._reader:
                self._seq = self._saved_seq = _recall(self._path, reader)
                self._taken.clear()
            self._reader = reader
            return self._messages(reader, limit) if reader else []
        except journal.JournalError as error:
            self._complaint.make(f"MQTT: {error}")
            self._reader = None
            self._follower.close()
            return []

    def taken(self, seq: int) -> None:
        self._seq = seq
        self._taken.append((time.monotonic(), seq))

    def doubt(self) -> None:
        """The broker has gone, perhaps with results that it had taken."""
        self._leave_mark()
        since_s = time.monotonic() - DOUBTFUL_S
        self._seq = next((seq - 1 for at_s, seq in self._taken if at_s > since_s), self._seq)
        self._taken.clear()
        self.save(at_once=True)

    def save(self, at_once: bool = False) -> None:
        due = at_once or time.monotonic() > self._saved_s + SAVE_S
        if not (due and self._reader and self._seq != self._saved_seq):
            return
        self._saved_s, partial = time.monotonic(), self._path.with_suffix(".partial")
        try:
            partial.write_text(json.dumps(_mark(self._reader, self._seq)))
            partial.replace(self._path)
            self._saved_seq = self._seq
        except (OSError, journal.JournalError) as error:
            self._complaint.make(f"MQTT: a restart will send results again ({error}).")

    def close(self) -> None:
        self.save(at_once=True)
        self._follower.close()

    def _leave_mark(self) -> None:
        """Let `archive` know of this broker, even if it has never taken a result."""
        if not self._marked:
            with suppress(OSError), open(self._path, "x") as file:
                json.dump({"seq": 0, "id": None}, file)
            self._marked = self._path.exists()

    def _messages(self, reader: journal.Reader, limit: int) -> list[dict[str, Any]]:
        entries = reader.after(self._seq, limit)
        numbers = [max(self._seq, reader.head().floor_seq), *(entry.seq for entry in entries)]
        for before, after in pairwise(numbers):
            if after > before + 1:
                self._complaint.make(
                    f"MQTT: results {before + 1} to {after - 1} are lost to damage."
                )
        units = {setup: reader.setup(setup).units for setup in {each.setup for each in entries}}
        return [
            {"id": identify(reader, entry), **entry.record()}
            | {"units": units[entry.setup], "journal": reader.id}
            for entry in entries
        ]
