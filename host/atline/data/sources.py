"""The sources that a table can be read from."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from atline.data.table import Table
from atline.support.arguments import checked
from atline.support.files import FilePath


@runtime_checkable
class DataFrame(Protocol):
    def reset_index(self) -> Any: ...


# A file or a folder, the content of a file, or a DataFrame.
Readable = FilePath | bytes | DataFrame


def name_of(source: Readable) -> str:
    """The name of a source, for messages and as the default name of its product."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "table"


@checked
def read_table(
    path: Readable,
    *,
    where: str | Iterable[str] = (),
    variables: str | Sequence[str] | None = None,
    discrete: bool | None = None,
    sheet: str | None = None,
    samples_in: str | None = None,
) -> Table:
    """Read a table, a workbook, an instrument's file or a folder of them, or raise AtlineError.

    In place of a path, give the bytes of such a file or a DataFrame. `where` chooses rows.
    The channels are the columns headed by a position, such as `1940` or `600 cm-1`. Where there
    are none, `variables` picks them: "FIRST:LAST", or a sequence of names. `discrete` overrides
    the rule that fewer than 30 channels form no curve. `sheet` and `samples_in` ("rows" or
    "columns") are needed only where the file leaves them in doubt.
    """
    from atline.data.formats import read_tables  # Not every command needs the readers.
    from atline.data.merging import merge, with_one_unit

    tables = read_tables(path, variables=variables, sheet=sheet, samples_in=samples_in)
    table = with_one_unit(merge(tables, name_of(path)).where(where))
    return table if discrete is None else replace(table, discrete=discrete)
