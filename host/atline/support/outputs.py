"""Writing whole files. An output may replace an earlier output of its own kind, and nothing else.

The kind is judged by content, since a name says little and a link nothing.
"""

import csv
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from atline.support.files import FilePath, Stream
from atline_shared import AtlineError
from atline_shared.channels import FEWEST_CURVE_CHANNELS
from atline_shared.columns import REASONS, SAMPLE, VERDICT

MODEL, REPORT = "a model", "a report of atline's"
# Whole spectra cannot be had again from filters' readings, nor the laboratory's values from either.
CURVES, FILTERS, JOINED = "a table of spectra", "a table of filters' readings", "a joined table"
PREDICTIONS, JOURNAL, OTHER = (
    "a list of predictions",
    "a database or journal",
    "another kind of file",
)
_SEEN_BYTES = 4_000_000  # That holds the header and the first rows of the widest table.
_MARKS = {
    b"\x89ATL": MODEL,
    b"SQLite format 3\0": JOURNAL,
    b"\x37\x7f\x06": JOURNAL,  # Its write-ahead log.
}
_REPORT_START, _REPORT_MARK = b"<!doctype html>\n", b"default-src 'none'; img-src data:; style-src"


def kind_of(content: bytes) -> str:
    """The kind of a file. A CSV file of ours with no kind of its own is known by its header."""
    start = content[:_SEEN_BYTES]
    for mark, kind in _MARKS.items():
        if start.startswith(mark):
            return kind
    if start.startswith(_REPORT_START) and _REPORT_MARK in start[:1000]:
        return REPORT
    with suppress(csv.Error, ValueError):
        lines = start.decode("utf-8-sig", "replace").split("\n")[:-1]
        header, *rows = (row for row, _ in zip(csv.reader(lines), range(20), strict=False))
        if header[:1] == [SAMPLE] and not lines[0].endswith("\r"):
            if _is_number(header[-1]):
                if not all(_as_we_write(row[-1]) for row in rows if row):
                    return OTHER
                curve = sum(map(_is_number, header)) >= FEWEST_CURVE_CHANNELS
                return JOINED if VERDICT in header else CURVES if curve else FILTERS
            if VERDICT in header and REASONS in header[-2:]:
                return PREDICTIONS
        return f"a table headed {lines[0]!r}"
    return OTHER


def check_output(path: FilePath, kind: str | None, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse to write a file of this `kind` here, if that would destroy something else."""
    # A journal's companions come and go, and one that is made by hand can ruin it.
    if Path(os.path.realpath(path)).name.casefold().startswith("journal.sqlite"):
        raise AtlineError(f"{path} belongs to a device's journal. Give the output another name.")
    if not os.path.isfile(path):
        return
    if any(_holds(source, path) for source in inputs):
        raise AtlineError(
            f"{path} is among the files to read, and would be overwritten. "
            "Give the output another name."
        )
    try:
        with open(path, "rb") as file:
            start = file.read(_SEEN_BYTES)
    except OSError as error:
        raise AtlineError(f"{path}: cannot tell what it holds ({error.strerror}).") from error
    if start and kind and (found := kind_of(start)) != kind and (found, kind) != (FILTERS, CURVES):
        named = (MODEL, REPORT, CURVES, FILTERS, JOINED, PREDICTIONS, JOURNAL)
        what = found if found in named else OTHER
        raise AtlineError(
            f"{path} is {what}, and would be overwritten. Give the output another name, or delete "
            "that file first."
        )


def replace_file(path: FilePath, content: bytes, inputs: Iterable[FilePath] = ()) -> None:
    """Write a file whole or not at all: whatever fails, an older file there stays as it was."""
    check_output(path, kind_of(content), inputs)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # a pipe or device must not be renamed away
        else:
            _swap_in(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise AtlineError(
            f"{path}: cannot be written ({error.strerror}). Name a file in a folder that exists "
            "and has room, and close any program that holds it open."
        ) from error


def write_text(text: str, destination: FilePath | Stream, inputs: Iterable[FilePath] = ()) -> None:
    if isinstance(destination, str | os.PathLike):
        # Without a byte order mark, Excel takes UTF-8 for the local Windows encoding.
        replace_file(destination, text.encode("utf-8" if text.isascii() else "utf-8-sig"), inputs)
    else:
        destination.write(text)


def _swap_in(target: Path, content: bytes) -> None:
    draft = target.parent / f".atline-{os.urandom(6).hex()}.part"
    try:
        with open(draft, "xb") as stream:
            with suppress(OSError):  # there may be no older file, or no modes on this drive
                shutil.copymode(target, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _holds(source: FilePath, path: FilePath) -> bool:
    """Whether an input is this file, or is a folder that has it."""
    files = list(Path(source).iterdir()) if os.path.isdir(source) else [source]
    return any(os.path.isfile(file) and os.path.samefile(file, path) for file in files)


def _is_number(cell: str) -> bool:
    return cell.removeprefix("-").replace(".", "", 1).isdecimal()


def _as_we_write(cell: str) -> bool:
    """Instruments and spreadsheets pad or round their numbers, and we do neither."""
    with suppress(ValueError):
        return not cell or repr(float(cell)) == cell
    return False
