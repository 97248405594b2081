"""Tables of readings: the one way in, and the one way out, for every command that takes DATA."""

from atline.data.count_log import CountLog, read_counts
from atline.data.files import replace_file
from atline.data.sources import read_columns, read_table, read_tables
from atline.data.table import Reference, Table
from atline.data.writing import write_table

__all__ = [
    "CountLog",
    "Reference",
    "Table",
    "read_columns",
    "read_counts",
    "read_table",
    "read_tables",
    "replace_file",
    "write_table",
]
