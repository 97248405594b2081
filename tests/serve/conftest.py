import shutil
from types import SimpleNamespace

import pytest

from atline import demo
from atline.calibration.fitting import calibrate
from atline.data import write_table
from tests.support import FIXTURES, run


@pytest.fixture(scope="session")
def meat(tmp_path_factory):
    """A model, the demo's samples, and a sample's name for each verdict."""
    line, table = demo.Line(tmp_path_factory.mktemp("meat")), demo.filter_readings()
    limits = {"spec": {"fat": (None, 40)}, "warn": {"fat": (None, 30)}}
    known, samples = table.where(["set=cal,val"]), demo.samples_on_line(table)
    file = calibrate(known, demo.TARGETS, product="minced meat", **limits).file
    file.save(line.model)
    write_table(samples, line.samples)
    verdicts = [result.verdict for result in file.model.score_many(samples.readings)]
    giving = dict(zip(verdicts, samples.samples, strict=True)) | {"outlier": demo.FOREIGN}
    return SimpleNamespace(model=line.model, sim=("--replay", line.samples), giving=giving)


@pytest.fixture(scope="session")
def grades(tmp_path_factory):
    """A classifier of lean and rich meat, with its table beside it."""
    model = tmp_path_factory.mktemp("grades") / "grades.atl"
    known = demo.filter_readings().where(["set=cal,val"])
    known.columns["grade"] = ["lean" if f < 15 else "rich" for f in known.reference("fat").values]
    write_table(known, table := model.with_suffix(".csv"))
    done = run("atline", "classify", table, "--target", "grade", "--method", "lda", "-o", model)
    assert done.returncode == 0, done.stderr
    return model


@pytest.fixture
def finished(tmp_path):
    """The data folder of a run that has ended: five results, of which the third is a fault."""
    (tmp_path / "line1").mkdir()
    shutil.copy(FIXTURES / "journal.sqlite", tmp_path / "line1")
    return tmp_path / "line1"
