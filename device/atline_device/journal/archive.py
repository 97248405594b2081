"""Moving the oldest records to an archive, which is a closed journal of its own.

Any reader writes the archive and verifies it. Only then does the writer raise the journal's floor,
in one commit. What lies below the floor is read by nobody, and is cleared away at leisure.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from atline_device.core.events import Note
from atline_device.journal.chain import ARCHIVED, BOOKKEEPING, Head, Row
from atline_device.journal.copying import Appender, drafting, new_journal_in
from atline_device.journal.database import JournalError
from atline_device.journal.entries import Moment
from atline_device.journal.reader import Reader


class Cut(NamedTuple):
    """The last result of an archive, and the archive's folder."""

    link: int
    seq: int
    hash: str
    folder: str


def refuse_archive(head: Head, path: Path) -> None:
    if head.closed:
        raise JournalError(f"{path} is an archive, which can only be read. Give another --data.")


def last_before(reader: Reader, before: datetime) -> int:
    """The `seq` up to which results are older than a time, or 0.

    An archive is one unbroken stretch, so it ends at the first newer result, whatever later ones
    say. Only a date in the future, from a clock that was not synchronised, is passed over.
    """
    seq, now = 0, datetime.now(UTC)
    for row in reader.results():
        time, synchronised = datetime.fromisoformat(row.fields[2]), row.fields[3]
        if time < before:
            seq = row.seq
        elif synchronised or time <= now:
            break
    return seq


def write(reader: Reader, seq: int, target: Path) -> Cut:
    """Copy the records up to a result, with the models and setups that they need."""
    head, (last,) = reader.head(), reader.results_after(seq - 1, 1)
    end = head._replace(link=last.link, seq=last.seq, hash=last.hash, closed=1)
    with drafting(new_journal_in(target), end) as appender:
        appender.copy(_archived(reader, head.floor_link, last.link))
        if reader.damaged:
            raise JournalError(
                f"{reader.path}: the journal is damaged, so nothing was moved. Let a run salvage "
                "it, and then archive."
            )
    return Cut(last.link, last.seq, last.hash.hex(), str(target.absolute()))


def _archived(reader: Reader, floor: int, until: int) -> Iterator[Row]:
    for row in takewhile(lambda row: row.link <= until, reader.records()):
        if row.link > floor or row.kind in ("", *BOOKKEEPING):
            yield row
    # Later notes explain the archive's own floor and gaps.
    yield from (row for row in reader.state().notes(*BOOKKEEPING) if row.link > until)


def raise_floor(appender: Appender, cut: Cut, moment: Moment, operator: str = "") -> Note:
    moved = f"results {appender.head.floor_seq + 1} to {cut.seq}"
    note = Note(ARCHIVED, f"archived {moved}, with their notes, in {cut.folder}", cut._asdict())
    note.operator = operator
    appender.note(moment, note)
    appender.head = appender.head._replace(
        floor_link=cut.link, floor_seq=cut.seq, floor_hash=bytes.fromhex(cut.hash)
    )
    return note
