"""Tables of readings: the one way in, and the one way out, for every command that takes DATA."""

from atline.data.count_log import CountLog
from atline.data.log_reading import read_counts
from atline.data.sources import read_table
from atline.data.table import Reference, Table
from atline.data.writing import write_table

__all__ = [
    "CountLog",
    "Reference",
    "Table",
    "read_counts",
    "read_table",
    "write_table",
]
