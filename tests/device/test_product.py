"""Adjustment, moisture basis and the check sample in the portable core, on a virtual clock."""

import json
from pathlib import Path

import pytest

import atline
from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline_device.analyser.defining import check_sample
from atline_device.config.source import Source
from atline_device.control.requests import Request
from atline_device.core.basis import vet
from atline_device.core.events import CHECK_SET, Note
from atline_device.core.options import declared
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import AtlineError, judge, load_model
from tests.device.rig import Bench, cycle_for, head
from tests.host.test_committee import skewed
from tests.support import micropython

HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def path(meat_table, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.atl"
    made = calibrate(
        meat_table, ["fat", "water"], CalibrationRecipe("pls"), spec={"fat": (None, 35)}
    )
    made.file.save(path)
    return path


@pytest.fixture(scope="module")
def model(path):
    return load_model(path)


@pytest.fixture(scope="module")
def reading(model, meat_table):
    """A sample of about 20% fat, which passes."""
    results = ((row, model.score(row)) for row in meat_table.readings.tolist())
    return next(row for row, r in results if r.verdict == "pass" and 18 < r.values["fat"] < 23)


def scored(model, reading, adjustment=None, **settings):
    return judge(Product(Settings(**settings), model, None, adjustment).evaluate(reading))


def test_limits_apply_to_the_adjusted_value(model, reading):
    plain = model.score(reading)
    found = scored(model, reading, {"fat": {"slope": 1.5, "bias": 10}})
    assert found.values == {**plain.values, "fat": 1.5 * plain.values["fat"] + 10}
    assert found.intervals["fat"] == 1.5 * plain.intervals["fat"]
    assert (found.verdict, model.score(reading).verdict) == ("fail", "pass")


def typed(*equations, **ranges):
    ranges = {each.partition(":")[0]: (0, 100) for each in equations} | ranges
    return atline.constants([f"{each}, 1940=1" for each in equations], ranges=ranges).model


def test_an_adjustment_cannot_pass_a_negative_amount():
    model = typed("fat: 1")
    verdicts = [
        judge(
            Product(Settings(), model, adjustment={"fat": {"slope": 1, "bias": bias}}).evaluate(
                [0.0]
            )
        )
        for bias in (-0.5, -1.5)
    ]
    assert [each.codes for each in verdicts] == [[], ["below_zero"]]


def test_a_check_samples_limit_is_the_interval_at_its_own_value():
    product = Product(Settings(), atline.calibrate(skewed(80, 0), "y").model)
    requests = [Request({"command": "define", "values": {"y": value}}) for value in (5, 90)]
    limits = [check_sample(request, product) for request in requests]
    assert limits[1]["warning"]["y"] > 2 * limits[0]["warning"]["y"]


def on_basis(model, basis, installed=("Wheat",), **more):
    source = Source({}, Path("line.toml"), {"moisture_basis": basis, **more}, "line.toml:")
    settings = Settings(**source.given(declared(Settings)))
    product = Product(settings, model, "Wheat")
    vet(settings, product, installed)
    return judge(product.evaluate([0.0]))


def test_a_basis_by_product_takes_any_letter_case_and_refuses_a_slip():
    wheat = typed("protein: 11", "moisture: 12")
    assert on_basis(wheat, {"wheat": 0}).values["protein_dry"] == pytest.approx(12.5)
    assert on_basis(wheat, {"WHEAT": 14, "barley": "Dry"}).values["protein_at_14"] == 10.75
    for table, installed in [({"rye": 0}, ["Wheat", "rye"]), ({"rye": 0, "wheat": "as-is"}, [])]:
        assert list(on_basis(wheat, table, installed).values) == ["protein", "moisture"]
    for basis, message in [
        ({"whaet": 0}, "names 'whaet'"),
        (0.12, "per cent"),
        ({"a": 0, "A": 9}, "once"),
    ]:
        with pytest.raises(AtlineError, match=message):
            on_basis(wheat, basis)


def test_moisture_as_a_fraction_is_never_converted():
    with pytest.raises(AtlineError, match="in per cent"):
        on_basis(typed("protein: 11", "moisture: 0.12", moisture=(0.08, 0.2)), 0)
    stored = typed("protein: 11", "moisture: 0.12")
    stored.constituents[1].range = None  # Release 0.1.0 asked for none.
    assert on_basis(stored, 0).codes == ["moisture_scale", "range_unknown"]


@pytest.mark.parametrize(
    "name", ["ash_dry", "ash DM", "ash d.b.", "ash_at_14", "dry_matter", "AshDB", "ash i.Tr."]
)
def test_what_is_on_a_basis_already_is_not_converted_again(name):
    found = on_basis(typed("fat: 11", f"{name}: 2", "water: 12"), 0)
    assert list(found.values) == ["fat", name, "water", "fat_dry"]


@pytest.mark.parametrize("name", ["dry gluten", "organic matter", "fat at source", "oats"])
def test_a_name_that_only_sounds_so_is_converted(name):
    assert name + "_dry" in on_basis(typed(f"{name}: 2", "water: 12"), 0).values


@pytest.mark.parametrize(
    ("basis", "declared", "expected"),
    [
        ("dry", {"Protein": "dry", "fat": "as-is"}, {"fat_dry": 2.5}),
        (12, {"protein": "dry", "fat": 12}, {"protein_at_12": 8.8}),
        (12, {"protein": 12, "fat": 12, "wheat": {"protein": "as-is"}}, {"protein_at_12": 11}),
        (12, "dry", {"protein_at_12": 8.8, "fat_at_12": 1.76}),
    ],
)
def test_each_value_is_converted_from_the_basis_of_the_laboratory(basis, declared, expected):
    found = on_basis(typed("protein: 10", "fat: 2", "water: 20"), basis, lab_basis=declared)
    assert found.values == pytest.approx({"protein": 10, "fat": 2, "water": 20, **expected})


@pytest.mark.parametrize(
    "more", [{"limits_on": "basis"}, {"lab_basis": {"protien": "dry", "fat": "as-is"}}]
)
def test_a_basis_that_is_not_known_moves_no_limit_and_fills_no_gap(more):
    with pytest.raises(AtlineError, match="values of protein in Wheat is not known"):
        on_basis(typed("protein: 10", "fat: 2", "water: 20"), "dry", **more)


def test_limits_on_the_basis_need_every_product_named():
    settings = Settings(moisture_basis={"A": 0}, limits_on="basis")
    with pytest.raises(AtlineError, match="does not name 'B'"):
        vet(settings, Product(settings, typed("fat: 11", "water: 12"), "B"), ["A", "B"])


@pytest.mark.parametrize(("basis", "name"), [(0, "fat_dry"), (12.5, "fat_at_12.5")])
def test_a_moisture_basis_is_a_further_value_from_the_adjusted_ones(model, reading, basis, name):
    found = scored(model, reading, {"water": {"slope": 1, "bias": 2}}, moisture_basis=basis)
    fat, water = model.score(reading).values.values()
    converted = fat * (100 - basis) / (98 - water)
    assert found.values == pytest.approx({"fat": fat, "water": water + 2, name: converted})
    assert found.intervals[name] > found.intervals["fat"] * converted / fat
    assert found.verdict == "pass"


def test_limits_move_to_the_basis_only_on_request(model, reading):
    found = scored(model, reading, moisture_basis=0, limits_on="basis")
    assert (found.verdict, found.reasons[0].split()[0]) == ("fail", "fat_dry")
    assert "fat_dry" not in scored(model, reading, moisture_basis={"wheat": 0}).values


def test_a_basis_that_cannot_be_worked_out_never_passes(model, reading):
    found = scored(model, reading, {"water": {"slope": 1, "bias": 60}}, moisture_basis=0)
    assert (found.verdict, list(found.values)) == ("outlier", ["fat", "water"])
    with pytest.raises(AtlineError, match="--moisture"):
        Product(Settings(moisture_basis=0, moisture="h2o"), model)


def test_micropython_adjusts_converts_and_checks_alike(path, model, reading):
    source = """
import json, sys
from atline_device.core.check_sample import CheckSamples
from atline_device.core.events import CHECK_SET, Note
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import judge, load_model
settings = Settings(moisture_basis=12, limits_on="basis")
product = Product(settings, load_model(sys.argv[-2]), None, {"fat": {"slope": 1.1, "bias": 1}})
result = judge(product.evaluate(json.loads(sys.argv[-1])))
checks, limits = CheckSamples([]), {"warning": {"fat": 1}, "action": {"fat": 2}, "hours": 8}
cup = dict(limits, sample="cup", values={"fat": 5.5})
checks.recall(Note(CHECK_SET, "", cup, product.name), 0)
found = checks.compare(product, result)
reading = json.loads(sys.argv[-1])
checks.conclude(product, judge(product.evaluate(reading, False), found), reading, 0)
print(json.dumps([result.shown, result.reasons, found[0].text, checks.state(product, 0)]))
"""
    adjustment = {"fat": {"slope": 1.1, "bias": 1}}
    ours = scored(model, reading, adjustment, moisture_basis=12, limits_on="basis")
    past = f"fat {ours.shown['fat']} is past the action limit, 5.5 +/- 2"
    theirs = json.loads(micropython(source, path, json.dumps(reading)))
    assert theirs == [ours.shown, ours.reasons, past, "failed"]


class Checked(Bench):
    """Every presentation is of one sample."""

    def __init__(self, model, reading, faults=(), **settings):
        cycle = cycle_for("filterwheel", model, trigger="command", **settings)
        super().__init__(cycle, head([reading], faults, model.channels))
        self.fat = float(model.score(reading).shown["fat"])

    def set(self, off, at_ms=0):
        limits = {"warning": {"fat": 1}, "action": {"fat": 2}, "hours": 8}
        sample = {"sample": "cup", "values": {"fat": self.fat + off}, **limits}
        self.cycle.analysis.recall(
            Note(CHECK_SET, "", sample, self.cycle.analysis.product.name), at_ms
        )
        return self

    def outcome(self, kind="measure"):
        found = self.do(kind)
        return found.result.verdict, found.check


def test_results_follow_the_check_sample(model, reading):
    bench = Checked(model, reading)
    assert (bench.outcome(), bench.events[-1].result.reasons) == (("pass", "never checked"), [])
    with pytest.raises(AtlineError, match="no check sample is set"):
        bench.do("check")
    for off, check, after in [
        (1, "pass", ("pass", "passed")),
        (-2, "warn", ("warn", "warning")),
        (2.1, "fail", ("fault", "failed")),
        (1.5, "warn", ("fault", "failed")),
        (0, "pass", ("pass", "passed")),
    ]:
        assert (bench.set(off).outcome("check")[0], bench.outcome()) == (check, after)
    bench.now_ms += 8 * HOUR_MS
    assert bench.outcome() == ("warn", "overdue")
    assert (bench.outcome("check"), bench.outcome()) == (("pass", "passed"),) * 2


def test_a_check_sample_that_is_never_measured_falls_overdue(model, reading):
    assert Checked(model, reading).set(0).outcome() == ("pass", "never checked")
    assert Checked(model, reading).set(0, at_ms=None).outcome() == ("warn", "never checked")


def test_a_check_does_not_speak_for_another_instrument(model, reading):
    bench = Checked(model, reading).set(0)
    assert bench.outcome("check") == ("pass", "passed")
    bench.cycle.identity.serial = "spare"
    bench.cycle.analysis.adopt(bench.cycle.identity)
    assert bench.outcome() == ("pass", "never checked")


def test_a_new_definition_does_not_excuse_an_adjustment_that_fails_the_check(model, reading):
    bench = Checked(model, reading).set(0)
    bench.do("check")
    bench.cycle.use(Product(Settings(), model, None, {"fat": {"slope": 1, "bias": -3}}))
    assert (bench.outcome(), bench.set(-3).outcome()) == (("fault", "failed"),) * 2
    assert (bench.outcome("check")[0], bench.outcome()) == ("pass", ("pass", "passed"))


def test_a_check_of_0_1_0_that_rested_on_a_shared_adjustment_holds_the_product(model, reading):
    bench = Checked(model, reading).set(0)
    name, recall = bench.cycle.analysis.product.name, bench.cycle.analysis.recall
    recall(Note("adjust", "", {"adjustment": {"fat": {"slope": 1, "bias": 6}}}, model.digest), 0)
    recall(Note("check passed", "", {"model": model.digest}, name), 0)
    assert bench.outcome() == ("fault", "failed")
    assert (bench.outcome("check")[0], bench.outcome()) == ("pass", ("pass", "passed"))


def test_a_fault_is_neither_a_pass_nor_a_failure(model, reading):
    bench = Checked(model, reading, ["saturated@1"]).set(5)
    assert bench.outcome("check") == ("fault", "never checked")
    assert (bench.events[-1].kind, bench.outcome()[0]) == ("check", "pass")


def test_a_check_sample_need_not_meet_the_specification(model, reading):
    bench = Checked(model, reading)
    bench.cycle.use(Product(Settings(), model, None, {"fat": {"slope": 1, "bias": 20}}))
    assert (bench.set(20).outcome("check")[0], bench.outcome()[0]) == ("pass", "fail")


def test_a_failure_stops_every_product_until_its_own_check_passes(model, reading):
    bench = Checked(model, reading).set(5)
    first = bench.cycle.analysis.product
    bench.do("check")
    bench.cycle.use(Product(Settings(), model, "other"))
    assert bench.outcome() == ("fault", "failed")
    assert (bench.set(0).outcome("check")[0], bench.outcome()[0]) == ("pass", "pass")
    bench.cycle.use(first)
    assert bench.outcome() == ("fault", "failed")


def test_repacks_of_a_sample_and_of_the_check_are_not_mixed(model, reading):
    bench = Checked(model, reading, repacks=2).set(0)
    bench.do("measure", "cup")
    assert bench.do("check").kind == "repack"
    assert (bench.events[-2].kind, bench.events[-2].result.verdict) == ("sample", "fault")
    assert bench.outcome("check") == ("pass", "passed")


def test_a_first_check_past_its_warning_limit_is_not_hidden(model, reading):
    bench = Checked(model, reading).set(1.5)
    assert (bench.outcome("check")[0], bench.outcome()) == ("warn", ("warn", "warning"))
