import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from atline.data import Table, read_table, write_table
from atline.support.outputs import replace_file
from atline_shared import AtlineError

names = st.text(st.sampled_from("=+-@'\",;#é1. a"), min_size=1).map(str.strip)


def written(table):
    stream = io.StringIO()
    write_table(table, stream)
    return stream.getvalue()


def test_plain_csv_with_sample_first_and_the_axis_rising(read):
    table = read("fat;Sample ID;852 nm;850 nm\n22,5;1,5;0,25;\n<0,1;=A1;1;2\n")
    assert (
        written(table)
        == 'sample,fat,axis_unit,850,852\n"1,5",22.5,nm,,0.25\n\'=A1,"<0,1",nm,2.0,1.0\n'
    )


@given(
    arrays(float, (3, 2), elements=st.floats(allow_infinity=False)),
    st.lists(names, min_size=3, max_size=3),
    st.sampled_from(["", "nm", "cm-1"]),
)
def test_a_table_reads_back_the_same(tmp_path_factory, readings, samples, unit):
    path = tmp_path_factory.getbasetemp() / "again.csv"
    columns = {"sample": samples, "-fat": ["1.5", "-2", "3"]}
    write_table(Table("mine", readings, (798.892, 1000 + 1 / 3), unit, columns=columns), path)
    again = read_table(path)
    np.testing.assert_array_equal(again.readings, readings)
    assert (again.channels, again.unit, again.columns) == ((798.892, 1000 + 1 / 3), unit, columns)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.atl"
    replace_file(path, b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(AtlineError, match=r"model\.atl: cannot be written \(No space"):
        replace_file(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_links_and_permissions_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    replace_file(link, b"new")
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_unwritable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "out.csv"):
        with pytest.raises(AtlineError, match="cannot be written"):
            replace_file(path, b"")
