"""The journal: every result, on disk before anyone sees it.

A *setup* is an instrument and a product as they were while measuring. Results point to theirs,
so the channels, settings and model behind a result are stored once and never change.
*Notes* are what happened between results: references, installs, adjustments, checks and alarms.
"""

from atline_device.journal.database import FILE_NAME, Damaged, JournalError, Lost, NoRoom
from atline_device.journal.entries import Entry, Moment, Setup
from atline_device.journal.reader import Reader, find, following, reading
from atline_device.journal.writer import Writer, writing

__all__ = [
    "FILE_NAME", "Damaged", "Entry", "JournalError", "Lost", "Moment", "NoRoom", "Reader", "Setup",
    "Writer", "find", "following", "reading", "writing",
]  # fmt: skip
