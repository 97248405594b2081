"""No output replaces an input, a journal or a file of another kind."""

import os
import shutil
from pathlib import Path

import pytest

import atline
from atline import AtlineError
from tests.support import FIXTURES, TECATOR, run

RELEASED = FIXTURES / "released" / "0.1.0"
TYPED = {"equations": "fat: 1, 890=2, 910=3", "ranges": {"fat": (0, 50)}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("six.csv", "pls.atl", "photometer.csv", "today.csv"):
        shutil.copy(RELEASED / name, name)
    shutil.copy(TECATOR, "raw.csv")
    Path("joined.csv").write_text("sample,verdict,fat,890\n1,pass,22.5,0.5\n")
    for name in ("line1", "scans"):
        os.mkdir(name)
    shutil.copy(FIXTURES / "journal.sqlite", "line1")
    shutil.copy(FIXTURES / "journal.sqlite", "renamed.db")
    shutil.copy("six.csv", "scans/a.csv")
    Path("lab.csv").write_text("sample,fat\nlot 3,22.5\n")
    Path("padded.csv").write_text("sample,890,910\n1,0.5000,0.6100\n")
    Path("index.html").write_text("<!doctype html>\n<p>Ours</p>\n")
    os.symlink("line1/journal.sqlite", "link.csv")
    os.link("scans/a.csv", "twin.csv")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "convert six.csv -o line1/journal.sqlite",
        "convert six.csv -o line1/journal.sqlite-wal",
        "convert six.csv -o link.csv",
        "convert six.csv -o renamed.db",
        "convert six.csv -o lab.csv",
        "convert six.csv -o padded.csv",
        "convert six.csv -o raw.csv",
        "filters raw.csv --centres 930 -o joined.csv",
        "join photometer.csv lab.csv -o six.csv",
        "convert six.csv -o photometer.csv",
        "convert scans -o twin.csv",
        "filters scans --centres 930 -o scans/a.csv",
        # The target does not exist, so these are refused before any fit.
        "calibrate six.csv --target none -o lab.csv",
        "calibrate scans --target none -o scans/a.csv",
        "calibrate six.csv --target none -o new.atl --report pls.atl",
        "calibrate six.csv --target none -o new.atl --report index.html",
        "transfer pls.atl six.csv --second today.csv -o pls.atl",
    ],
)
def test_a_command_destroys_nothing(command):
    before, done = files(), run("atline", *command.split())
    assert (done.returncode, "Give the output another name" in done.stderr) == (2, True)
    assert files() == before


def test_the_api_replaces_only_an_output_of_the_same_kind():
    table, fitted = atline.read_table("six.csv"), atline.constants(**TYPED)
    writers = {
        "model": fitted.save,
        "report": fitted.write_report,
        "spectra": lambda path: atline.write_table(table, path),
        "predictions": atline.predict("pls.atl", table).write_csv,
        "chosen": atline.select(table, 3).write_csv,
    }
    for name, write in [*writers.items()] * 2:
        write(name)
    atline.filters(TECATOR, [900, 950]).save("spectra")
    atline.predict(fitted, table).write_csv("predictions")
    before = files()
    for name, write in writers.items():
        for other in {*writers, "lab.csv", "link.csv", "renamed.db"} - {name}:
            with pytest.raises(AtlineError, match="another name"):
                write(other)
    for write, source in [
        (writers["spectra"], "six.csv"),
        (atline.convert("scans").save, "twin.csv"),
        (atline.filters("scans", [930], bandwidth=20).save, "scans/a.csv"),
    ]:
        with pytest.raises(AtlineError, match="among the files to read"):
            write(source)
    assert files() == before


@pytest.mark.parametrize("warn", [(None, 31), (4, 28), (31, None)])
def test_a_warning_limit_outside_the_specification_is_refused(warn):
    limits = {"spec": {"fat": (5, 30)}, "warn": {"Fat": warn}}
    with pytest.raises(AtlineError, match="outside its specification"):
        atline.constants(**TYPED, **limits)
    with pytest.raises(AtlineError, match="outside its specification"):
        atline.calibrate("six.csv", "fat", **limits)
    inside = atline.constants(**TYPED, spec={"fat": (None, 30)}, warn={"fat": (2, 30)})
    assert inside.model.constituents[0].warn == (2, 30)


def test_rows_can_be_chosen_from_an_export_of_two_instruments():
    Path("mixed.csv").write_text(
        "sample,product,axis_unit,890,910,4000\na,meat,nm,0.5,0.25,\nb,oil,cm-1,,,0.7\n"
    )
    table = atline.read_table("mixed.csv", where="product=meat")
    assert (table.unit, table.channels) == ("nm", (890, 910))
    assert atline.predict(atline.constants(**TYPED), table).values["fat"].tolist() == [2.75]
    with pytest.raises(AtlineError, match="several units"):
        atline.read_table("mixed.csv")
