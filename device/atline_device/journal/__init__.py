"""The journal: every result, on disk before anyone sees it.

A *setup* is an instrument and a product as they were while measuring. Results point to theirs,
so the channels, settings and model behind a result are stored once and never change.
*Notes* are what happened between results: references, installs, adjustments, checks and alarms.
"""

from atline_device.journal.database import FILE_NAME, JournalError, NoRoom
from atline_device.journal.reader import Entry, Moment, Reader, Setup, backup, following, reading
from atline_device.journal.writer import Writer, writing

__all__ = [
    "FILE_NAME", "Entry", "JournalError", "Moment", "NoRoom", "Reader", "Setup", "Writer", "backup",
    "following", "reading", "writing",
]  # fmt: skip
