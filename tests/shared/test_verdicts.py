import re
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atline_shared import Evaluation, Reason, judge, load_model, reading_fault
from atline_shared.constituent import Constituent
from atline_shared.ops_loops import LoopOps
from atline_shared.ops_numpy import NumpyOps
from atline_shared.reasons import Code
from atline_shared.text import cell_text, spreadsheet_cell
from atline_shared.verdicts import verdict_of
from atline_shared.views import Views
from tests.support import FIXTURES, ROOT

BACK_ENDS = [NumpyOps(), NumpyOps(32), LoopOps()]
MODELS = [load_model(FIXTURES / "tecator.atl", ops) for ops in BACK_ENDS]


def estimate(value, **changes):
    part = MODELS[0].header["constituents"][0] | {"decimals": 2, "spread": None}
    part |= {"range": [-10, 10], "half_width": 0.0} | changes
    return Constituent(part, Views(NumpyOps())).observe([value])


def result_for(value, **changes):
    return judge(Evaluation([estimate(value, **changes)]))


@pytest.mark.parametrize("number", [float, np.float32])
@pytest.mark.parametrize(
    ("value", "shown", "verdict"),
    [
        (0.55, "0.55", "pass"),
        (0.5549, "0.55", "pass"),
        (0.5551, "0.56", "fail"),
        (-0.0749, "-0.07", "pass"),
        (-0.0751, "-0.08", "fail"),
        (-0.001, "0.00", "pass"),
    ],
)
def test_limits_are_inclusive_and_apply_to_what_is_shown(number, value, shown, verdict):
    result = result_for(number(value), spec=[-0.07, 0.55])
    assert (result.shown["fat"], result.verdict) == (shown, verdict)


@pytest.mark.parametrize(
    ("value", "verdict", "reason"),
    [
        (3.0, "pass", None),
        (1.9, "warn", "fat 1.90 is below the warning limit 2.00"),
        (4.6, "warn", "fat 4.60 +/- 0.50 is too near the specification limit 5.00 to be sure"),
        (5.2, "fail", "fat 5.20 is above the specification limit 5.00"),
        (10.5, "fail", "fat 10.50 is above the specification limit 5.00"),
        (10.6, "outlier", "fat 10.60 is outside the calibrated range, -10.00 to 10.00"),
    ],
)
def test_the_worst_rule_that_applies_wins(value, verdict, reason):
    result = result_for(value, spec=[None, 5], warn=[2, None], half_width=0.5)
    assert result.verdict == verdict
    assert result.reasons[:1] == ([reason] if reason else [])


def test_a_fault_has_no_values():
    result = judge(
        Evaluation([estimate(3.0)]),
        [Reason("check_overdue", "overdue"), Reason("check_failed", "check failed")],
    )
    assert (result.verdict, result.values, result.reasons) == ("fault", {}, ["check failed"])


def test_without_a_model_only_a_fault_is_a_verdict():
    assert judge(Evaluation(fault=reading_fault([1, 2, 3]))).verdict is None
    assert judge(Evaluation(fault=reading_fault([2, 2, 2]))).verdict == "fault"


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("level", [0.0, 0.1, 0.5, 0.7, 3e4])
def test_a_flat_spectrum_is_a_fault(model, level):
    result = model.score([level] * 9)
    assert (result.verdict, result.values) == ("fault", {})
    assert "flat" in result.reasons[0]


@given(st.integers(0, 8), st.floats().filter(lambda x: not 0 < x < 10))
def test_one_wild_channel_never_passes_on_any_back_end(channel, value):
    reading = list(MODELS[0].header["examples"][0]["reading"])
    reading[channel] = value
    verdicts = [model.score(reading).verdict for model in (MODELS[0], MODELS[2])]
    verdicts.append(MODELS[0].score_many([reading]).verdicts[0])
    assert set(verdicts) <= ({"outlier", "fault"} if np.isfinite(value) else {"fault"})


@given(st.text(alphabet="=+-@'\t1.a", max_size=4))
def test_text_survives_a_spreadsheet_and_never_starts_a_formula(text):
    cell = spreadsheet_cell(text)
    assert cell_text(cell) == text
    assert not cell.startswith(("=", "@", "\t"))


def test_the_manual_explains_every_code_under_its_verdict():
    page = (ROOT / "docs" / "reasons.md").read_text("utf-8")
    listed = {code: verdict for verdict, code in re.findall(r"\| `(\w+)` \| `(\w+)` \|", page)}
    assert listed == {code: verdict_of(code) for code in get_args(Code) if code != "uncoded"}
