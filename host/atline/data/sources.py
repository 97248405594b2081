"""From a path to tables, whatever the format. The content decides, not the file's extension."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from atline.data.binary import OPUS_MAGIC, is_spc, read_opus, read_spc
from atline.data.delimited import Sheet, decode, split_text
from atline.data.files import FilePath, read_file
from atline.data.jcamp import read_jcamp
from atline.data.merging import merge
from atline.data.orientation import upright
from atline.data.reading import sheet_as_columns, sheet_as_table
from atline.data.spectrum import Spectrum, tables_of
from atline.data.table import Table
from atline.data.workbook import ZIP_MAGIC, read_workbook
from atline_shared import AtlineError

MAX_FILES = 100_000
_CLUTTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini", re.IGNORECASE)


def _open(source: str, sheet: str | None) -> Sheet | list[Spectrum]:
    content = read_file(source)
    if content.startswith(ZIP_MAGIC):
        return read_workbook(content, source, sheet)
    if content.startswith(OPUS_MAGIC):
        return read_opus(content, source)
    if is_spc(content):
        return read_spc(content, source)
    text = decode(content, source)
    del content
    if re.match(r"\s*(\$\$.*\s+)*## ?(TITLE|JCAMP.?DX) *=", text[:2000], re.IGNORECASE):
        return read_jcamp(text, source)
    return split_text(text, source)


def _files(path: FilePath) -> list[str]:
    """A file, or a folder's files in the order that people count: scan2 before scan10."""
    if not os.path.isdir(path):
        return [os.fspath(path)]
    files = [p for p in Path(path).iterdir() if p.is_file() and not _CLUTTER.fullmatch(p.name)]
    if not 0 < len(files) <= MAX_FILES:
        raise AtlineError(f"{path}: a folder must hold from 1 to {MAX_FILES:,} files of spectra.")
    files.sort(key=lambda p: (re.sub(r"\d+", lambda m: m[0].zfill(20), p.name.casefold()), p.name))
    return list(map(str, files))


def read_tables(
    paths: Iterable[FilePath],
    *,
    variables: str | Sequence[str] | None = None,
    sheet: str | None = None,
    samples_in: str | None = None,
) -> list[Table]:
    """What these files and folders hold, each table or instrument's spectrum on its own axis."""
    tables = []
    for source in (file for path in paths for file in _files(path)):
        opened = _open(source, sheet)
        if isinstance(opened, Sheet):
            turned = upright(opened, samples_in or ("rows" if variables else None))
            tables.append(sheet_as_table(turned, variables))
        else:
            tables += tables_of(source, opened)
    return tables


def read_table(
    path: FilePath,
    *,
    variables: str | Sequence[str] | None = None,
    discrete: bool | None = None,
    sheet: str | None = None,
    samples_in: str | None = None,
) -> Table:
    """Read a table, a workbook, an instrument's file or a folder of them, or raise AtlineError.

    The channels are the columns headed by a position, such as `1940` or `600 cm-1`. Where there
    are none, `variables` picks them: "FIRST:LAST", or a sequence of names. `discrete` overrides
    the rule that fewer than 30 channels form no curve. `sheet` and `samples_in` ("rows" or
    "columns") are needed only where the file leaves them in doubt.
    """
    tables = read_tables([path], variables=variables, sheet=sheet, samples_in=samples_in)
    table = merge(tables, os.fspath(path))
    return table if discrete is None else replace(table, discrete=discrete)


def read_columns(path: FilePath, sheet: str | None = None) -> Table:
    """Read a table that has no channels, such as a laboratory's sheet of results."""
    opened = _open(os.fspath(path), sheet)
    if not isinstance(opened, Sheet):
        raise AtlineError(f"{path}: this file holds spectra, where a table of values is needed.")
    return sheet_as_columns(opened)
