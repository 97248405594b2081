import csv
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from atline.data import delimited, read_table, reading, workbook
from atline.support import files
from atline_shared import AtlineError, ChannelError
from tests.support import TECATOR, dataset

HEADER = "sample,set,fat,850,852,854\n"
BODY = "Müsli,cal,22.5,2.6177,-0.25,1200.5\n007,cal,4,2.834,0.5,1300\nCrème,val,8.125,2.5,1e-3,7\n"
CLEAN = HEADER + BODY
READINGS = [[2.6177, -0.25, 1200.5], [2.834, 0.5, 1300], [2.5, 0.001, 7]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def by_cells(change, text=CLEAN):
    return "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": by_cells(lambda row: [f'"{c.replace(".", ",")}"' for c in row]),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "European thousands": EUROPEAN.replace("1200,5", "1.200,5").replace("1300", "1 300"),
    "typographic minus": CLEAN.replace("-0.25", "−0.25"),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "Mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "titles": 'Meat, March; "line 2"\nSample,pork\n\nOperator,A,Shift,B\n' + CLEAN,
    "padded title": "Meat,,,,,\n,,,Absorbance,,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "column numbers": "1,2,3,4,5,6\n" + CLEAN,
    "units row": HEADER + ",,%,nm,nm,nm\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty margin": by_cells(lambda row: ["", *row]),
    "spacer": by_cells(lambda row: [*row[:3], "", *row[3:]]),
    "spaces": CLEAN.replace(",", " , "),
    "letter case and units": "Sample ID,SET,Fat (%),850 nm,852NM,854 (nm)\n" + BODY,
    "falling axis": by_cells(lambda row: row[:3] + row[:2:-1]),
    "shuffled": by_cells(lambda row: [row[i] for i in (4, 1, 5, 0, 3, 2)]),
    "values last": by_cells(lambda row: row[3:] + row[:3]),
    "repeated header": CLEAN.replace("007", HEADER + "007"),
    "comments and footer": CLEAN.replace("007", "# lamp changed\n007") + "\nExported,today\n",
    "total row": CLEAN + "Total,,34.6,7.95,0.25,2507.5\n",
    "remark": CLEAN.replace("1300", "1300,repacked"),
    "notes": by_cells(lambda row: [*row, "a;b" if row[0] != "sample" else "note"]),
    "note of two lines": by_cells(lambda row: [*row, '"a,\nb"']),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_tables_as_people_save_them(read, way):
    table = read(SAVED_AS[way])
    assert table.channels == (850, 852, 854)
    assert table.readings.tolist() == READINGS
    assert table.readings.flags.c_contiguous
    assert table.samples == ["Müsli", "007", "Crème"]
    assert table.column("set") == ["cal", "cal", "val"]
    assert table.reference("fat").values.tolist() == [22.5, 4, 8.125]


@pytest.mark.parametrize("name", ["Ø1", "µ", "ÅÄÖ-1", "20°C", "Łódź", "小麦", "Пшеница", "a±b½"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_names_survive_decoding(read, name, encoding):
    expected = name.encode(encoding, "replace").decode(encoding)
    assert read(f"sample,850\n{expected},1.5\n".encode(encoding)).samples == [expected]


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("{}", ""),
        ("{}.0", ""),
        ("X{}", ""),
        ("A{}", ""),
        ("{}nm", "nm"),
        ("nm_{}", "nm"),
        ("X{}.nm", "nm"),
        ("Wavelength {} [nm]", "nm"),
        ("{} cm-1", "cm-1"),
        ("{} cm⁻¹", "cm-1"),
        ("{} (1/cm)", "cm-1"),
    ],
)
def test_units_in_headers(read, form, unit):
    table = read(f"sample,lab2,A1,{form.format(1940)},{form.format(600)}\na,0,0,1,2\n")
    assert (table.channels, table.unit) == ((600, 1940), unit)
    assert table.readings.tolist() == [[2, 1]]


def test_other_axes(read):
    assert read("sample,1.94 µm,2.1 µm\na,1,2\n").channels == (1940, 2100)
    assert read("sample;798,892;800,5\na;1;2\n").channels == (798.892, 800.5)
    assert read("sample,-2,0,2\na,1,2,3\n").channels == (-2, 0, 2)
    assert read("1680,1940\n0.1,0.2\n").channels == (1680, 1940)
    assert read("1940\n0.1\n0.2\n").readings.tolist() == [[0.1], [0.2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n,,\n", "every cell is empty"),
        (HEADER, "no rows below the header"),
        (BODY, "row 1: this row holds readings"),
        ("sample,1940,2100,1940\na,1,2,3\n", "columns 2 and 4 are both '1940'"),
        ("sample,1940,1940.0nm\na,1,2\n", "columns 2 and 3"),
        ("sample,fat,fat,850\na,1,2,3\n", "columns 2 and 3 are both 'fat'"),
        ("sample,850,85O,854\na,1,2,3\n", "column 3 stands with the channels"),
        ("sample,850,,854\na,1,2,3\n", "column 3 has numbers but no header"),
        ("sample,850nm,900cm-1\na,1,2\n", "mixes nm and cm-1"),
        ("sample,oleic,stearic\na,1,2\n", "variables='FIRST:LAST'"),
        ("Wavelength,201,202\n850,0.1,0.2\n852,0.1,0.3\n", "samples_in="),
        (CLEAN[:-8], "row 4: .* cut short"),
        (CLEAN.replace("2.834,", ""), "row 3: .* cut short"),
        (CLEAN.replace("007", "7, left"), "row 3: the header has 6 cells and this row 7"),
        (CLEAN.replace(".", ","), "decimal commas"),
        (CLEAN.replace("007", '"007'), "row 3: a quotation mark"),
        (CLEAN.replace("cal", '"'), "row 2: a quotation mark"),
        (CLEAN.replace("1300", '"1,300"'), "row 3, column '854': '1,300' could be"),
        (EUROPEAN.replace("1300", "1.300"), "row 3, column '854': '1.300' could be"),
        (b"\xd0\xcf\x11\xe0" + bytes(60), "Shimadzu.*Export it"),
        (b"PK\x03\x04" + bytes(60), "Excel workbook"),
        (bytes(range(256)), "binary"),
        (CLEAN.encode("utf-16-le"), "oddly encoded.*UTF-8"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(AtlineError, match=f"meat.csv.*{message}"):
        read(content)


def test_unreadable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(AtlineError, match=r"cannot be read|a folder must hold"):
            read_table(path)


@pytest.mark.parametrize(
    ("module", "limit"), [(files, "MAX_BYTES"), (delimited, "MAX_ROWS"), (reading, "MAX_CELLS")]
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(AtlineError, match="the limit of"):
        read(CLEAN)


def test_a_table_of_exactly_the_most_rows_is_read(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", len(READINGS))
    assert len(read(CLEAN)) == len(READINGS)
    with pytest.raises(AtlineError, match="the limit of"):
        read(CLEAN + "\n" + BODY)


def test_a_workbook_past_the_limit_is_refused_and_not_cut_short(tmp_path, monkeypatch):
    book = Workbook()
    for row in [[1100, 1102, 1104], *READINGS]:
        book.active.append(row)
    book.save(tmp_path / "long.xlsx")
    monkeypatch.setattr(workbook, "MAX_ROWS", 2)
    with pytest.raises(AtlineError, match="the limit of"):
        read_table(tmp_path / "long.xlsx")


def test_too_many_columns(read):
    with pytest.raises(AtlineError, match="limit of 100,000 columns"):
        read("1," * 100_001 + "\n" + "2," * 100_001)


@pytest.mark.parametrize("cell", ["", "n.d.", "#N/A", "inf", "NaN", "1_0", "1e999", "-", "1.2.3"])
def test_a_missing_reading_is_nan_and_can_be_found(read, cell):
    table = read("Title\n\n" + CLEAN.replace("0.5,1300", f"{cell},1300"))
    assert np.argwhere(np.isnan(table.readings)).tolist() == [[1, 1]]
    with pytest.raises(AtlineError, match=r"meat\.csv, row 5, column '852'"):
        table.require_complete()
    table.take([0, 2]).require_complete()


def test_rows_without_readings_are_kept(read):
    table = read(HEADER + "first,cal,,,,\n" + BODY + "last one,,,,,\n")
    assert table.samples == ["first", "Müsli", "007", "Crème", "last one"]


def test_named_variables(read):
    text = "sample,class,C16:0,Oleic (%),C18:2\na,x,1,2,3\n"
    table = read(text, variables="c16:0:C18:2")
    assert (table.channels, table.discrete) == (("C16:0", "Oleic (%)", "C18:2"), True)
    assert list(table.columns) == ["sample", "class"]
    table = read(text, variables=["C18:2", "oleic"])
    assert (table.channels, table.readings.tolist()) == (("C18:2", "oleic"), [[3, 2]])
    assert read(CLEAN, variables="852:854").channels == (852, 854)
    with pytest.raises(ChannelError, match="no column 'stearic'"):
        read(text, variables=["stearic"])
    with pytest.raises(ChannelError, match="no column"):
        read(text, variables=["Oleic (mg)"])
    with pytest.raises(AtlineError, match="FIRST:LAST"):
        read(text, variables="oleic")
    with pytest.raises(AtlineError, match="no curve"):
        read(text, variables=["oleic"], discrete=False)


def test_curve_or_discrete(read):
    assert read(CLEAN).discrete
    assert not read(CLEAN, discrete=False).discrete
    assert not read_table(TECATOR).discrete
    assert read_table(TECATOR, discrete=True).discrete


def test_public_tables_equal_a_plain_parse():
    named = {"olive_fatty_acids": "palmitic:eicosenoic", "wine_forina27": "alcohol:methanol"}
    paths = [path for path in dataset(".").glob("*.csv") if "geiger" not in path.name]
    assert paths
    for path in paths:
        table = read_table(path, variables=named.get(path.stem))
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        cells, first = np.array(rows), len(table.columns)
        labels = header[first:] if path.stem in named else list(map(float, header[first:]))
        order = np.arange(len(labels)) if path.stem in named else np.argsort(labels)
        assert table.channels == tuple(labels[index] for index in order)
        assert np.array_equal(table.readings, cells[:, first:].astype(float)[:, order])
        assert table.columns == dict(
            zip(header, np.char.strip(cells.T[:first]).tolist(), strict=False)
        )


@settings(max_examples=400)
@given(
    st.sampled_from([text for text in SAVED_AS.values() if isinstance(text, str)]),
    st.integers(0, 130),
    st.integers(0, 130),
    st.text(st.sampled_from(',;\t\n\r".-e1 #%()_²٣\x00é'), max_size=5),
)
def test_damage_gives_a_table_or_our_own_error(read, text, start, length, insert):
    with suppress(AtlineError):
        table = read(text[:start] + insert + text[start + length :])
        assert table.readings.shape == (len(table.samples), len(table.channels))
        assert np.isfinite(table.channels).all()
        for header in table.columns:
            assert len(table.reference(header).values) == len(table)


def test_a_file_cut_anywhere_keeps_only_true_readings(read):
    for end in range(len(HEADER), len(CLEAN)):
        if re.search(r"(,[^,\n]*){5}\Z", CLEAN[:end]):
            continue  # a cut within the last cell leaves a row that looks whole
        with suppress(AtlineError):
            table = read(CLEAN[:end])
            assert table.readings.tolist() == READINGS[: len(table)]
