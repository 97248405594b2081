"""Writing the journal. Only the process that has claimed the data folder does."""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from atline_device.core.driver import Identity
from atline_device.core.events import REPACK, Measurement, Note, record
from atline_device.core.product import Product
from atline_device.core.records import Record
from atline_device.core.settings import Settings
from atline_device.journal import archive, salvage
from atline_device.journal.chain import Head, Row, State, to_json
from atline_device.journal.copying import Appender, bring_to_format_2, drafting, save_head
from atline_device.journal.database import (
    FILE_NAME,
    FLAG_NAME,
    Damaged,
    JournalError,
    NoRoom,
    connect,
    descriptors,
    explained,
    log_of,
)
from atline_device.journal.entries import Moment
from atline_device.journal.reader import Reader
from atline_device.journal.scavenged import Tick
from atline_device.journal.schema import MODELS, NOTES, PAGE_BYTES, RESULTS, SETUPS
from atline_device.journal.stored import Stored

LOG_BYTES = 8_000_000  # A log that grew past its usual 4 MB is cut back to this.
CLEARED_AT_ONCE = 200  # Records. That takes about as long as storing a few results.
_INDEXED = (
    "SELECT 1 FROM results INDEXED BY attempts "
    "WHERE sample = ? COLLATE NOCASE AND sample != '' AND verdict IS ? AND seq = ?"
)


class Writer(Reader):
    """A writer adds records inside `transaction`. Once that ends, they survive a power cut.

    It opens only a journal whose state it has proven, and salvages any other first.
    """

    source: Stored

    def __init__(self, path: Path, tick: Tick) -> None:
        self._setup: Row | None = None
        super().__init__(path, False, tick)

    def head(self) -> Head:
        return self._appender.head

    def state(self) -> State:
        return self._appender.state

    @contextmanager
    def transaction(self) -> Iterator[None]:
        appender, execute = self._appender, self.connection.execute
        before = appender.head, appender.state, self._setup
        try:
            with explained(self.path):
                execute("BEGIN IMMEDIATE")
                yield
                if not save_head(self.connection, appender.head, before[0].link):
                    raise Damaged(self.path, "the head of the chain")
                execute("COMMIT")
        except BaseException as error:
            appender.head, appender.state, self._setup = before
            self._attempts.clear()
            self.connection.rollback()
            if isinstance(error, Damaged) and self.source.head().link > before[0].link:
                raise JournalError(
                    f"{self.path}: another program is writing to it. Stop it."
                ) from None
            raise

    def keep_model(self, digest: str, content: bytes) -> None:
        if not any(row.table == MODELS and row.fields[1] == digest for row in self.state().rows()):
            self._appender.add(MODELS, digest, content)

    def begin(
        self, settings: Settings, identity: Identity, product: Product | None, units: dict[str, str]
    ) -> None:
        """Record the setup that the following results belong to, if it is a new one."""
        digest, name = (product.model.digest, product.name) if product else (None, None)
        fields = (to_json(vars(identity)), to_json(settings.chosen), digest, name, to_json(units))
        last = self.source.other(SETUPS, "ORDER BY link DESC")
        same = last and last.fields[1:] == fields
        self._setup = last if same else self._appender.add(SETUPS, *fields)

    def append(self, moment: Moment, measurement: Measurement) -> Record:
        """Record a result, and return its line of JSON."""
        assert self._setup
        seq, time, sample = self.head().seq + 1, moment.time, measurement.sample
        outcome, reading = measurement.outcome(), measurement.reading
        verdict = measurement.result.verdict
        start = seq, time, int(moment.synchronised), self._setup.link, sample, verdict
        packed = struct.pack(f"<{len(reading)}d", *reading)
        row = self._appender.add(
            RESULTS, *start, to_json(outcome), to_json(measurement.raw), packed
        )
        if sample:
            self._attempt(row)
        return record(seq, time, sample, verdict, outcome, measurement.model)

    def note(self, moment: Moment, note: Note) -> None:
        self._appender.note(moment, note)

    def raise_floor(self, cut: archive.Cut, moment: Moment, operator: str) -> Note:
        """Give up the records that an archive has, if it ends in this very chain."""
        ends = [(row.link, row.seq, row.hash.hex()) for row in self.source.results(cut.seq - 1, 1)]
        if ends != [cut[:3]]:
            raise JournalError(f"{cut.folder} is not the start of this journal. Archive again.")
        with self.transaction():
            return archive.raise_floor(self._appender, cut, moment, operator)

    def clear_archived(self) -> bool:
        """Free a little of the space below the floor. Returns whether there may be more."""
        head, kept = self.head(), to_json([row.link for row in self.state().rows()])
        needless = "link <= ? AND link NOT IN (SELECT value FROM json_each(?))"
        for table, key, clause, *parameters in [
            (RESULTS, "seq", "seq <= ?", head.floor_seq),
            (NOTES, "link", needless, head.floor_link, kept),
        ]:
            chosen = f"SELECT {key} FROM {table} WHERE {clause} LIMIT {CLEARED_AT_ONCE}"
            if self.source.query(chosen, *parameters):
                self.source.query(f"DELETE FROM {table} WHERE {key} IN ({chosen})", *parameters)
                return True
        return False

    def patrol(self, at_once: int) -> Iterator[None]:
        """Prove every record that there is now, a few at each step. Raises `Damaged`."""
        self._forget_pages()
        seq, last = 0, self.last_seq()
        while seq < last and (rows := self.source.results(seq, at_once)):
            for _, seq, _, _, _, sample, verdict, *_ in (row.fields for row in rows):
                if sample and not self.source.query(_INDEXED, sample, verdict, seq):
                    raise Damaged(self.path, "the index of samples")
            yield
        # The caller may salvage between steps, but then it starts a new patrol.
        for number, _ in enumerate(self.source.others(counted=False)):
            if number % at_once == 0:
                yield

    def salvage_if_flagged(self) -> bool:
        """Look into a reader's report of damage. Returns whether the journal was salvaged."""
        flag = self.path.with_name(FLAG_NAME)
        if not os.path.exists(flag):
            return False
        try:
            self._forget_pages()
            Stored(self.connection, self.path).state()
            for _ in self.records():
                self.tick()
            self.source.check_file(self.tick)
        except Damaged:
            self.salvage()
            return True
        flag.unlink(missing_ok=True)
        return False

    def salvage(self) -> None:
        """Go on in a sound file. The head and the notes in force are safe in memory."""
        known = [row for row in (*self.state().rows(), self._setup) if row and row.table != MODELS]
        self.close()
        try:
            salvage.salvage(self.path, self.tick, self.head(), known)
            self.source = self._open()
        except NoRoom as error:  # With the file closed, there is nothing to try again with.
            raise JournalError(*error.args) from error

    def used_and_free_bytes(self) -> tuple[int, int]:
        """What the file's pages hold, and what they have free for new records."""
        pages, free = (self.source.query(f"PRAGMA {n}_count")[0][0] for n in ("page", "freelist"))
        return (pages - free) * PAGE_BYTES, free * PAGE_BYTES

    def _forget_pages(self) -> None:
        """SQLite keeps sound copies of pages in memory, which would hide damage to the file."""
        self.source.query("PRAGMA shrink_memory")

    def _open(self) -> Stored:
        salvage.finish_salvage(self.path)
        if not os.path.exists(self.path):
            self._make()
        try:
            return self._take_over()
        except Damaged:
            self.close()
            salvage.salvage(self.path, self.tick)
            return self._take_over()

    def _make(self) -> None:
        """A new journal appears whole, so an empty file is always one that has lost its content."""
        if os.path.exists(log_of(self.path)):  # It has outlived its file, and is salvaged.
            self.path.touch()
            return
        with drafting(self.path, Head.new(os.urandom(16).hex())):
            pass

    def _take_over(self) -> Stored:
        self._stack.enter_context(descriptors.in_use())
        head, state = self._examine()
        self.connection = self._stack.enter_context(connect(self.path, "rw"))
        execute = self.connection.execute
        with explained(self.path):
            execute("PRAGMA journal_mode = WAL")
            execute("PRAGMA synchronous = FULL")
            execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
            execute("PRAGMA secure_delete = OFF")  # Wiping what is archived only wears the card.
            execute("BEGIN IMMEDIATE")
            if head.state is None:
                self._migrate(head := head._replace(state=state.digest()))
            execute("COMMIT")
        self._appender = Appender(self.connection, head, state)
        return Stored(self.connection, self.path)

    def _examine(self) -> tuple[Head, State]:
        """Prove the state without writing, as a writer that closes would empty a damaged log."""
        with closing(Reader(self.path, salvaging=False)) as reader:
            head = reader.head()
            archive.refuse_archive(head, self.path)
            reader.last_setup()
            reader.source.results(head.seq - 1, 1)
            reader.note_since_last_result(REPACK)
            return head, reader.state()

    def _migrate(self, head: Head) -> None:
        """Results are left as they are, so that this takes no longer for a million of them."""
        proven = [
            (r.table, r.previous, r.link) for r in Stored(self.connection, self.path).others()
        ]
        bring_to_format_2(self.connection, head)
        for table, previous, link in proven:
            self.tick()
            self.connection.execute(
                f"UPDATE {table} SET previous = ? WHERE link = ?", (previous, link)
            )


@contextmanager
def writing(folder: Path, tick: Tick = lambda: None) -> Iterator[Writer]:
    """Open the journal in a data folder that this process has claimed, making it if need be."""
    with closing(Writer(folder / FILE_NAME, tick)) as writer:
        writer.salvage_if_flagged()
        yield writer
        # While `serve` has the journal open, SQLite would leave the last commits in the log, where
        # damage to the very last one cannot be told from a write that was cut short.
        with suppress(sqlite3.Error):
            writer.connection.execute("PRAGMA busy_timeout = 200")
            writer.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
