"""Which results a broker has yet to take. The journal is the queue, and one small file the mark."""

import hashlib
import json
import time
import uuid
from collections import deque
from contextlib import suppress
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


class Outbox:
    """An outbox serves one thread. Losing the mark costs repeats, and never a result."""

    def __init__(self, folder: Path, destination: str) -> None:
        self._path = folder / f"mqtt-{hashlib.sha256(destination.encode()).hexdigest()[:12]}.json"
        self._follower, self._complaint = Follower(folder), Complaint()
        self._reader: journal.Reader | None = None
        self._seq = self._saved_seq = 0
        self._saved_s = 0.0
        self._taken: deque[tuple[float, int]] = deque(maxlen=DOUBTFUL)

    def waiting(self, limit: int) -> list[dict[str, Any]]:
        """The next messages, which stay next until they are `taken`."""
        try:
            reader = self._follower.reader()
            if reader and reader is not self._reader:
                self._seq = self._saved_seq = self._recall(reader)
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
            partial.write_text(json.dumps(self._mark(self._reader, self._seq)))
            partial.replace(self._path)
            self._saved_seq = self._seq
        except (OSError, journal.JournalError) as error:
            self._complaint.make(f"MQTT: a restart will send results again ({error}).")

    def close(self) -> None:
        self.save(at_once=True)
        self._follower.close()

    def _mark(self, reader: journal.Reader, seq: int) -> dict[str, Any]:
        entries = reader.after(seq - 1, 1)
        return {"seq": seq, "id": identify(reader, entries[0]) if entries else None}

    def _recall(self, reader: journal.Reader) -> int:
        """A mark holds only if this journal has the very result that it names."""
        with suppress(OSError, ValueError, LookupError, TypeError, OverflowError):
            mark = json.loads(self._path.read_bytes())
            if mark["id"] and mark == self._mark(reader, mark["seq"]):
                return int(mark["seq"])
        return 0

    def _messages(self, reader: journal.Reader, limit: int) -> list[dict[str, Any]]:
        entries = reader.after(self._seq, limit)
        units = {setup: reader.setup(setup).units for setup in {each.setup for each in entries}}
        return [
            {"id": identify(reader, entry), **entry.record()}
            | {"units": units[entry.setup], "journal": reader.id}
            for entry in entries
        ]
