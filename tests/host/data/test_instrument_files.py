import struct
from contextlib import suppress

import jcamp
import numpy as np
import openpyxl
import opusFC
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atline.data import read_table
from atline.data.formats import read_tables
from atline.data.jcamp import read_jcamp
from atline_shared import AtlineError
from tests.support import dataset


def block(data, points=12, form="XYDATA=(X++(Y..Y))", title="made up"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ a comment\n##XUNITS=NANOMETERS\n##YUNITS=ABSORBANCE\n"
        f"##FIRSTX=1\n##LASTX={points}\n##NPOINTS={points}\n##{form}\n{data}\n##END=\n"
    )


def read(tmp_path, content):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "file")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("1 A0JS1", list(range(10, 22))),
        ("1 1.5E+01 -2,3\n4 2.5e1", [15, -2, 3, 25]),
        ("1+10-2+3", [10, -2, 3]),
        ("1A0bE5@", [10, -2, 55, 0]),
        ("1E5E6", [55, 56]),
        ("1A0U", [10, 10, 10]),
        ("1A0Kj%T\n5A1Tl\n7H", [10, 12, 11, 11, 11, 11, 8]),
        ("1 1 ? 3", [1, np.nan, 3]),
    ],
)
def test_every_jcamp_compression(tmp_path, data, expected):
    table = read(tmp_path, block(data, len(expected)))
    assert (table.channels, table.unit) == (tuple(range(1, len(expected) + 1)), "nm")
    np.testing.assert_array_equal(table.readings, [expected])


def test_explicit_positions_are_kept(tmp_path):
    table = read(tmp_path, block("1680,1; 1940,2\n2100,3 2180,4", 4, "XYPOINTS=(XY..XY)"))
    assert table.channels == (1680, 1940, 2100, 2180)


def test_a_coarser_block_keeps_its_gaps(tmp_path):
    coarse = block("1,5 3,7", 2, "XYPOINTS=(XY..XY)", "b")
    table = read(
        tmp_path, f"##TITLE=both\n##BLOCKS=2\n{block('1 1 2 3', 3, title='a')}{coarse}##END="
    )
    assert table.samples == ["a", "b"]
    np.testing.assert_array_equal(table.readings, [[1, 2, 3], [5, np.nan, 7]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (block("1 10 20 30", 6), "3 points, but ##NPOINTS says 6"),
        (block("1A0s9999999999", 6), "do not add up"),
        (block("1A0JJ\n3A3J", 4), "line 10: its check value"),
        (block("4 4 5 6\n1 1 2 3", 6), "starts at x = 4"),
        (block("1 1 2 3", 3)[:-8], "ends before ##END"),
        (block("1 1", 10**9), "limit"),
        (b"\x00\x4d" + bytes(300), "the old form"),
        (b"\x00\x4b" + bytes(300), "SPC file is damaged"),
        (b"\x0a\x0a\xfe\xfe" + bytes(300), "OPUS file is damaged|no spectrum"),
    ],
    ids=range(9),
)
def test_damage_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(AtlineError, match=cause):
        read(tmp_path, content)


SOUND = block("1A0JKjT\n5A1%%l\n8HK0j2J\n11A7M\n12B1")
VALUES = [10, 11, 13, 12, 11, 11, 11, 8, 28, 16, 17, 21]
DATA = range(SOUND.index("1A0"), SOUND.index("##END"))


@given(st.sampled_from(DATA), st.integers(0, 1), st.text("0159AJKjkTU%@ \n", max_size=1))
def test_one_damaged_character_among_differences_gives_the_right_values_or_our_error(
    place, cut, inserted
):
    assert read_jcamp(SOUND, "")[0].y.tolist() == VALUES
    with suppress(AtlineError):
        found = read_jcamp(SOUND[:place] + inserted + SOUND[place + cut :], "")
        assert [spectrum.y.tolist() for spectrum in found] == [VALUES]


@given(st.integers(0, len(SOUND)), st.integers(0, 20), st.binary(max_size=6))
def test_any_damage_to_a_jcamp_file_raises_only_our_error(tmp_path_factory, place, cut, inserted):
    content = SOUND.encode()
    with suppress(AtlineError):
        table = read(
            tmp_path_factory.getbasetemp(), content[:place] + inserted + content[place + cut :]
        )
        assert not np.isinf(table.readings).any()


def test_an_spc_file_of_integers_is_scaled_by_its_exponent(tmp_path):
    header = struct.pack("<BBBbIddIBB", 0, 0x4B, 0, 2, 3, 1004.0, 1000.0, 1, 3, 2).ljust(512, b"\0")
    table = read(tmp_path, header + bytes(32) + struct.pack("<3i", 2**30, -(2**29), 2**28))
    assert (table.channels, table.unit) == ((1000, 1002, 1004), "nm")
    assert table.readings.tolist() == [[0.25, -0.5, 1]]


def vendor(name):
    return dataset(f"vendor_files/{name}")


def assert_holds(table, x, y):
    order = np.argsort(x)
    np.testing.assert_allclose(table.channels, np.asarray(x)[order], rtol=1e-4)
    np.testing.assert_allclose(table.readings, np.atleast_2d(y)[:, order], rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        "BRUKER1.JCM",
        "PE1800.DX",
        "LABCALC.DX",
        *(f"{n}.jdx" for n in ("jtpolys", "jtpolysd", "dupdec1", "pacdec1", "compound")),
    ],
)
def test_real_jcamp_files_equal_a_second_reader(name):
    lines = vendor(name).read_text("latin-1").splitlines()
    theirs = jcamp.read([line.partition("$$")[0] for line in lines])  # It trips over comments.
    for table, spectrum in zip(
        read_tables(vendor(name)), theirs.get("children", [theirs]), strict=True
    ):
        assert_holds(
            table,
            np.linspace(spectrum["firstx"], spectrum["lastx"], len(spectrum["y"])),
            spectrum["y"],
        )


@pytest.mark.parametrize(
    ("name", "kind"), [("test_spectra.0", "REFL"), ("BF_lo_01_soil_cal.1", "AB")]
)
def test_real_opus_files_equal_a_second_reader(name, kind, tmp_path):
    path = str(vendor(name))
    theirs = opusFC.getOpusData(path, [b for b in opusFC.listContents(path) if b[0] == kind][-1])
    assert_holds(read_table(path), theirs.x, theirs.y)
    with pytest.raises(AtlineError, match="cut short"):
        read(tmp_path, vendor(name).read_bytes()[:-9000])


def test_real_spc_files_equal_their_dump_or_their_bytes():
    dump = np.loadtxt(vendor("nir.spc.txt"))
    for name in ("nir.spc", "nir.spc.txt"):
        assert_holds(read_table(vendor(name)), dump[:, 0], dump[:, 1:].T)
    content = vendor("Ft-ir.spc").read_bytes()
    y = np.frombuffer(content, "<i4", 1776, 544) * 2.0 ** (content[3] - 32)
    assert_holds(read_table(vendor("Ft-ir.spc")), np.arange(4000, 449, -2), y)
    content = vendor("s_xy.spc").read_bytes()
    y = np.frombuffer(content, "<i4", 512, 544 + 2048) * 2.0 ** (content[3] - 32)
    assert_holds(read_table(vendor("s_xy.spc")), np.frombuffer(content, "<f4", 512, 512), y)
    with pytest.raises(AtlineError, match="the old form"):
        read_table(vendor("m_ordz.spc"))


def test_real_exports_and_workbooks_equal_a_plain_parse():
    for name, marker, comma in [
        ("OceanView.txt", "<<<<<", None),
        ("Vitamin_B2O1_323125_20180827_022020.csv", "(unitless)\n", ","),
    ]:
        numbers = np.loadtxt(
            vendor(name).read_text().rpartition(marker)[2].splitlines(), delimiter=comma
        )
        assert_holds(read_table(vendor(name)), *numbers.T[:2])
    path = vendor("foss_xds_barleyground_sensAIfood.csv")
    numbers = np.loadtxt(path, delimiter=",", usecols=range(8, 1058))
    assert_holds(read_table(path), numbers[0], numbers[1:])
    path = vendor("micronir_forensic_T_avg.xlsx")
    header, *rows = openpyxl.load_workbook(path).active.values
    assert_holds(read_table(path), header[1:], [row[1:] for row in rows])
    assert read_table(path).samples == [row[0] for row in rows]
