"""Reading tables in any format. The content decides the format, not the file's extension."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from atline.data.binary import OPUS_MAGIC, is_spc, read_opus, read_spc
from atline.data.delimited import Sheet, decode, split_text
from atline.data.frames import frame_as_table
from atline.data.jcamp import read_jcamp
from atline.data.orientation import upright
from atline.data.reading import sheet_as_columns, sheet_as_table
from atline.data.sources import DataFrame, Readable, name_of
from atline.data.spectrum import Spectrum, tables_of
from atline.data.table import Table
from atline.data.workbook import ZIP_MAGIC, read_workbook
from atline.support.files import FilePath, read_file
from atline_shared import AtlineError
from atline_shared.errors import Option

MAX_FILES = 100_000  # in a folder. It is a judgement: a year at one file every five minutes.
_CLUTTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini", re.IGNORECASE)


def _open(source: str, sheet: str | None, content: bytes | None = None) -> Sheet | list[Spectrum]:
    content = read_file(source, content)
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
    source: Readable,
    *,
    variables: str | Sequence[str] | None = None,
    sheet: str | None = None,
    samples_in: str | None = None,
) -> list[Table]:
    """The tables in a source. Each file, and each instrument's spectrum, keeps its own axis."""
    name = name_of(source)
    if samples_in not in (None, "rows", "columns"):
        raise AtlineError(Option("samples_in"), f" is rows or columns, not {samples_in!r}")
    if isinstance(source, DataFrame):
        frame: Any = source
        return [frame_as_table(frame.T if samples_in == "columns" else frame, name, variables)]
    tables, content = [], source if isinstance(source, bytes) else None
    for file in _files(name) if content is None else [name]:
        opened = _open(file, sheet, content)
        if isinstance(opened, Sheet):
            turned = upright(opened, samples_in or ("rows" if variables else None))
            tables.append(sheet_as_table(turned, variables))
        else:
            tables += tables_of(file, opened)
    return tables


def read_sheets(source: FilePath | bytes, sheet: str | None) -> Iterator[Sheet]:
    """The rows of a file, or of each file in a folder, for a reader that finds its own header."""
    name, content = name_of(source), source if isinstance(source, bytes) else None
    for file in _files(name) if content is None else [name]:
        opened = _open(file, sheet, content)
        if not isinstance(opened, Sheet):
            raise AtlineError(f"{file}: this file holds spectra, where a log is needed.")
        yield opened


def read_columns(source: Readable, sheet: str | None = None) -> Table:
    """Read a table that has no channels, such as a laboratory's sheet of results."""
    name = name_of(source)
    if isinstance(source, DataFrame):
        return frame_as_table(source, name, None, spectra=False)
    opened = _open(name, sheet, source if isinstance(source, bytes) else None)
    if not isinstance(opened, Sheet):
        raise AtlineError(f"{name}: this file holds spectra, where a table of values is needed.")
    return sheet_as_columns(opened)
