from dataclasses import replace

import numpy as np
import pytest

from atline.data import Table
from atline_shared import AtlineError

MEAT = "sample,Set,Fat (%),850\n007,cal,1,1\n7,Cal,2,2\nNA,val,3,3\n1e3,test,4,4\n"


def test_sample_names_stay_text(read):
    assert read(MEAT).samples == ["007", "7", "NA", "1e3"]


@pytest.mark.parametrize(
    ("header", "cells", "samples"),
    [
        ("ID", ["12", "13"], ["12", "13"]),
        ("", ["12", "13"], ["12", "13"]),
        ("cut", ["loin", "neck"], ["loin", "neck"]),
        ("class", ["good", "bad"], ["1", "2"]),
        ("fat", ["12.5", "n.d."], ["1", "2"]),
    ],
)
def test_samples_without_a_sample_column(read, header, cells, samples):
    table = read(f"{header},850,852\n" + "".join(f"{cell},0.1,0.2\n" for cell in cells))
    assert table.samples == samples
    assert table.take([1]).samples == samples[1:]


def test_columns_by_name(read):
    table = read(MEAT)
    assert table.has("FAT")
    assert not table.has("water")
    assert table.reference("fat").unit == "%"
    with pytest.raises(AtlineError, match=r"no column 'water'.*'Set', 'Fat \(%\)'"):
        table.column("water")
    twice = read("fat (%),fat (g),850\n1,2,3\n")
    assert twice.column("Fat (g)") == ["2"]
    with pytest.raises(AtlineError, match="could be any of"):
        twice.column("fat")


def test_lab_values_that_are_no_numbers_are_listed(read):
    cells = ["<0.1", "n.d.", "#N/A", "", "nan", "2,5", "1,125"]
    fat = read("sample;fat;850\n" + "".join(f"a;{cell};0,1\n" for cell in cells)).reference("fat")
    np.testing.assert_equal(fat.values, [np.nan] * 5 + [2.5, 1.125])
    assert fat.skipped == list(enumerate(cells[:5]))


def test_lab_values_in_their_own_spelling(read):
    table = read("sample;a;b;c;d;850\nx;2.5;2,5%;2,5%;1.125;0,1\ny;1.125;3 %;0,03;3;0,1\n")
    assert table.reference("a").values.tolist() == [2.5, 1.125]
    assert (table.reference("b").values.tolist(), table.reference("b").unit) == ([2.5, 3], "%")
    assert table.reference("c").skipped == [(0, "2,5%")]
    with pytest.raises(AtlineError, match=r"row 2, column 'd': '1\.125' could be"):
        table.reference("d")


def test_where(read):
    table = read(MEAT)
    chosen = table.where(["set=cal, val", "fat=2,3,4"])
    assert (chosen.samples, chosen.lines) == (["7", "NA"], (3, 4))
    assert chosen.readings.tolist() == [[2], [3]]
    assert table.where(["sample=007"]).samples == ["007"]
    with pytest.raises(AtlineError, match=r"no row has 'set=train'.*'val', 'test'"):
        table.where(["set=train"])
    with pytest.raises(AtlineError, match="set=cal,val"):
        table.where(["cal"])


def test_take(read):
    table = read(MEAT)
    for rows in ([1, 2], slice(1, 3), np.array([False, True, True, False])):
        assert table.take(rows).samples == ["7", "NA"]
    assert len(table.take([])) == 0


def test_from_arrays():
    table = Table("mine", np.ones((40, 2)).T, np.arange(40))
    assert (table.samples, table.lines, table.discrete) == (["1", "2"], (1, 2), False)
    with pytest.raises(AtlineError, match="one channel for each"):
        replace(table, channels=(1, 2))
    with pytest.raises(AtlineError, match="must rise"):
        replace(table, channels=table.channels[::-1])
