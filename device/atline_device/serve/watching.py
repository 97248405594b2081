"""One watcher asks the run and reads the journal, however many screens and PLCs there are."""

import threading
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from atline_device import control, journal
from atline_device.analyser import clock
from atline_device.control.replies import Status
from atline_device.serve.following import Complaint, Follower
from atline_device.serve.snapshot import Snapshot
from atline_shared import AtlineError

PATIENCE_MS = 1500  # Any longer without a status, and the analyser is not answering.
LIFE_S = 600  # A judgement: ten minutes on, the sample has left the analyser.
TREND = 40  # So many points can be told apart on the small screen.


class Watcher:
    """One thread calls `poll`. Any may call `now` and `refresh`."""

    def __init__(self, folder: Path, life_s: float) -> None:
        self._folder, self._life_s, self._follower = folder, life_s, Follower(folder)
        self._reader = None
        with suppress(journal.Damaged):  # A file that is no journal at all is refused at once.
            self._reader = self._follower.reader()
        self._latest, self._polled_ms = Snapshot(), 0
        self._complaint, self._polled = Complaint(), threading.Condition()

    def now(self) -> Snapshot:
        if clock.now_ms() - self._polled_ms > PATIENCE_MS:
            return replace(self._latest, status=None)
        return self._latest

    def refresh(self) -> Snapshot:
        """Wait for a snapshot that was begun after this call."""
        called_ms = clock.now_ms()
        with self._polled:
            self._polled.wait_for(lambda: self._polled_ms > called_ms, PATIENCE_MS / 1000)
        return self.now()

    def poll(self) -> None:
        began_ms = clock.now_ms()
        try:
            reader = self._follower.reader()
            # Before the status, or a run's first result could be taken for an earlier run's.
            stored = reader.last_seq() if reader else 0
            status = self._ask()
            latest = self._read(reader, stored, status) if reader else Snapshot()
            self._reader, self._complaint.text = reader, None
        except AtlineError as error:
            self._complaint.make(str(error))
            self._follower.close()
            status, latest = self._ask(), Snapshot()
        heartbeat = status["heartbeat"] if status else self._latest.heartbeat
        with self._polled:
            trouble = self._complaint.text
            self._latest = replace(latest, status=status, heartbeat=heartbeat, trouble=trouble)
            self._polled_ms = began_ms
            self._polled.notify_all()

    def close(self) -> None:
        self._follower.close()

    def _ask(self) -> Status | None:
        status = None
        with suppress(AtlineError):
            status = control.ask(self._folder, {"command": "status"}, PATIENCE_MS / 1000)["status"]
        # A run of atline 0.1.0, halfway through an upgrade, cannot say whether to go on.
        return status if status and "stale" in status else None

    def _read(self, reader: journal.Reader, stored: int, status: Status | None) -> Snapshot:
        known = self._latest if reader is self._reader else Snapshot()
        last = status["last"] if status else None
        # The run says which result is its last. The journal may be a few ahead by now.
        seq = (last["seq"] if last else 0) or stored
        if seq != (known.recent[-1].seq if known.recent else 0):
            known = self._advance(known, reader, seq)
        if status and last:
            age_ms = int(1000 * (status["last_age_s"] or 0))
            return replace(known, result=last, made_ms=clock.now_ms() - age_ms)
        return known

    def _advance(self, known: Snapshot, reader: journal.Reader, seq: int) -> Snapshot:
        kept = [entry for entry in known.recent if seq - TREND < entry.seq < seq]
        start = kept[-1].seq if kept else max(0, seq - TREND)
        recent = (*kept, *reader.after(start, seq - start))
        if not recent:
            return Snapshot()
        entry, setup, model = recent[-1], known.setup, known.model
        if setup is None or entry.setup != known.recent[-1].setup:
            setup = reader.setup(entry.setup)
            model = reader.model(entry.model) if entry.model else None
        age_s = (
            datetime.fromisoformat(clock.timestamp()) - datetime.fromisoformat(entry.time)
        ).total_seconds()
        return Snapshot(
            result=entry.record(),
            made_ms=clock.now_ms() - int(1000 * age_s) if age_s >= 0 else None,
            life_s=self._life_s or LIFE_S + setup.options.interval,
            recent=recent,
            setup=setup,
            model=model,
        )
