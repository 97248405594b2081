"""Samples in columns, text exports, workbooks and folders."""

import csv
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atline.data import read_table
from atline_shared import AtlineError
from tests.support import TECATOR

ROWS = list(csv.reader(TECATOR.read_text().splitlines()))[:41]
CLEAN = read_table(TECATOR).take(range(40))
AXIS = [row[0] for row in zip(*ROWS, strict=True)][5:]


def saved(path, rows, separator=","):
    path.write_text("".join(separator.join(row) + "\n" for row in rows))
    return path


def assert_clean(table, columns=("sample", "set", "fat")):
    assert table.channels == CLEAN.channels
    assert np.array_equal(table.readings, CLEAN.readings)
    for name in columns:
        assert list(map(str, table.column(name))) == CLEAN.column(name)


@pytest.mark.parametrize("corner", ["sample", "Wavelength (nm)", ""])
@pytest.mark.parametrize("arrange", ["labels first", "labels last", "falling", "titled"])
def test_samples_in_columns(tmp_path, corner, arrange):
    header, *rows = (list(row) for row in zip(*ROWS, strict=True))
    header = [
        corner,
        *(header[1:] if arrange != "labels last" else ["s" + name for name in header[1:]]),
    ]
    labels, readings = rows[:4], rows[4:]
    rows = {
        "labels last": [header, *readings, *labels],
        "falling": [header, *labels, *readings[::-1]],
        "titled": [["Meat, spring"], [], header, *rows],
    }.get(arrange, [header, *rows])
    table = read_table(saved(tmp_path / "t.csv", rows, ";"))
    assert_clean(table, ("set", "fat"))
    assert (table.samples, table.unit) == (header[1:], "nm" if "nm" in corner else "")


@pytest.mark.parametrize("first", [1001, 850])
@pytest.mark.parametrize("step", [1, 2])
def test_numbered_samples_are_not_taken_for_an_axis(tmp_path, first, step):
    rows = [[str(first + step * i) if i else "sample", *row[5:]] for i, row in enumerate(ROWS)]
    assert_clean(read_table(saved(tmp_path / "t.csv", rows)), ())


def test_the_axis_need_not_come_first_nor_remarks_be_left_off(tmp_path):
    body = ([str(i), y, x, "ok"] for i, (x, y) in enumerate(zip(AXIS, ROWS[1][5:], strict=True)))
    table = read_table(saved(tmp_path / "t.csv", [["", "A17", "wavelength", "Remarks"], *body]))
    assert (table.samples, table.channels) == (["A17"], CLEAN.channels)
    assert np.array_equal(table.readings, CLEAN.readings[:1])


def test_a_doubtful_layout_is_settled_by_the_option(tmp_path):
    rows = [["sample", *map(str, range(1, 41))], *list(zip(*ROWS, strict=True))[5:]]
    with pytest.raises(AtlineError, match="samples_in"):
        read_table(saved(tmp_path / "t.csv", rows))
    assert_clean(read_table(tmp_path / "t.csv", samples_in="columns"), ["sample"])


@pytest.mark.parametrize(
    ("above", "extra"),
    [
        ([], []),
        ([["Date: today"], ["Scans", "10"], [">>>>>Begin<<<<<"]], []),
        (
            [["Gain:", "16", "", ""], ["nm", "Abs (AU)", "Reference Signal", "Sample Signal"]],
            ["9", "7"],
        ),
    ],
)
def test_a_text_export_is_one_spectrum_named_after_its_file(tmp_path, above, extra):
    rows = [
        *above,
        *([x, y, *extra] for x, y in zip(AXIS, ROWS[1][5:], strict=True)),
        [">>>End<<<"],
    ]
    table = read_table(saved(tmp_path / "lot 7.txt", rows, "\t"))
    assert (table.samples, table.channels) == (["lot 7"], CLEAN.channels)
    assert np.array_equal(table.readings, CLEAN.readings[:1])


@given(st.integers(0, 99), st.text(",;x\n", min_size=1, max_size=3))
def test_a_damaged_line_of_an_export_never_shifts_a_value(tmp_path_factory, line, damage):
    lines = [f"{x},{y}" for x, y in zip(AXIS, ROWS[1][5:], strict=True)]
    lines[line] = lines[line].replace(",", damage)
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text("Wavelength,Absorbance\n" + "\n".join(lines))
    with suppress(AtlineError):
        table = read_table(path)
        assert table.channels == CLEAN.channels
        assert np.all((table.readings == CLEAN.readings[:1]) | np.isnan(table.readings))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on these samples"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([float(cell) if cell[:1].isdigit() else cell for cell in row])
    book.save(path)
    return book


def test_a_workbook_reads_like_its_text(tmp_path):
    workbook(tmp_path / "t.xlsx", Spectra=[["Meat"], [], *ROWS])
    table = read_table(tmp_path / "t.xlsx")
    assert_clean(table, ["sample", "set"])
    assert np.array_equal(table.reference("fat").values, CLEAN.reference("fat").values)


def test_numbers_read_as_a_workbook_shows_them(tmp_path):
    book = workbook(
        tmp_path / "t.xlsx", A=[["sample", "fat", "850", "852"], ["7", "0.225", "1", "2"]]
    )
    book["A"]["A2"].number_format, book["A"]["B2"].number_format = "000", "0.0%"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.samples, table.reference("fat").values.tolist()) == (["007"], [22.5])


def test_two_sheets_of_numbers_need_a_choice(tmp_path):
    workbook(tmp_path / "t.xlsx", May=ROWS[:5], June=ROWS)
    with pytest.raises(AtlineError, match=r"`sheet` one of .*'May', 'June'"):
        read_table(tmp_path / "t.xlsx")
    assert len(read_table(tmp_path / "t.xlsx", sheet="june")) == 40


def test_a_folder_is_one_table_in_natural_order(tmp_path):
    for number in range(12, 0, -1):
        saved(tmp_path / f"scan{number}.txt", zip(AXIS, ROWS[number][5:], strict=True))
    (tmp_path / ".DS_Store").write_bytes(b"\0\1")
    table = read_table(tmp_path)
    assert table.samples == [f"scan{number}" for number in range(1, 13)]
    assert np.array_equal(table.readings, CLEAN.readings[:12])
