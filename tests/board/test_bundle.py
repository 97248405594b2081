import subprocess
import time
from functools import cache

import numpy as np
import pytest

import atline
from atline_shared.loading import read_model
from tests.board.rig import BoardOps, board, bundle, single_floats
from tests.device.rig import device, refusal, results, simulator, tell
from tests.host.count_series import counted, log_of
from tests.host.tables import table_of, tecator
from tests.parity import with_strangers

FILTERS = atline.through_filters(tecator(), range(860, 1031, 10))
KNOWN = FILTERS.where(["set=cal,val"])
KNOWN.columns["kind"] = ["fat" if fat > 20 else "lean" for fat in KNOWN.reference("fat").values]
RANKS = KNOWN.reference("fat").values.argsort().argsort()
KNOWN.columns["grade"] = [f"grade {10 * rank // len(RANKS)}" for rank in RANKS]
MEASURE, DARK, ACKNOWLEDGE, PASS, WARN, FAIL = 10, 11, 13, 16, 17, 18
FITS = {
    "three": lambda: atline.calibrate(KNOWN, ["fat", "water", "protein"], spec={"fat": (None, 30)}),
    **{
        method: lambda method=method: atline.calibrate(KNOWN, "fat", method, noise=1e-4)
        for method in ("pls", "fpls", "pcr", "fpcr", "mlr", "cls", "kernel")
    },
    **{
        gate: lambda gate=gate: atline.conform(KNOWN, gate=gate)
        for gate in ("abd", "infimal", "simca")
    },
    **{
        f"classes by {method}": lambda method=method: atline.classify(
            KNOWN, "kind", method, permutations=19
        )
        for method in ("lda", "logit", "knn", "kernel", "stepwise")
    },
    "ten classes": lambda: atline.classify(KNOWN, "grade", permutations=19),
    "spectra": lambda: atline.calibrate(tecator("cal"), "fat", "pls", pretreat="despike,d1,snv"),
}


@cache
def model_file(name):
    return FITS[name]().file


def prepared(tmp_path, name, *options):
    """A bundle in `tmp_path`/board, and the rows to replay: a fault, an outlier, then real ones."""
    model_file(name).save(tmp_path / "m.atl")
    table = tecator() if name == "spectra" else FILTERS
    atline.write_table(with_strangers(table.where(["set=test"])), tmp_path / "line.csv")
    return bundle(tmp_path / "board", "filterwheel", "--model", tmp_path / "m.atl", *options)


def wait_for(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def press(running, pin):
    time.sleep(0.1)
    (running.folder / f"down{pin}").touch()
    time.sleep(0.2)
    (running.folder / f"down{pin}").unlink()


@pytest.mark.parametrize(
    "name", ["three", "kernel", "abd", "classes by knn", "ten classes", "spectra"]
)
def test_a_photometer_gives_the_pis_results_within_the_memory_that_was_foreseen(tmp_path, name):
    heap_kb = prepared(tmp_path, name, "--heap-kb", 192 if name != "spectra" else 400)[
        "heap_needed_kb"
    ]
    with simulator("--replay", tmp_path / "line.csv") as sim:
        expected = results(sim.port, tmp_path / "pi", 43, "--model", tmp_path / "m.atl")
    with (
        simulator("--replay", tmp_path / "line.csv") as sim,
        board(tmp_path / "board", sim.port, heap_kb) as running,
    ):
        found = running.results(43)
    assert len({result["verdict"] for result in expected}) >= 3
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["values"] == pytest.approx(theirs["values"], abs=1e-6)
        for key in ("seq", "sample", "verdict", "reasons", "shown", "model", "check"):
            assert ours[key] == theirs[key]


@pytest.mark.parametrize("instrument", ["as7265x", "printout"])
def test_three_constituents_on_18_filters_fit_a_pico(tmp_path, instrument):
    model_file("three").save(tmp_path / "m.atl")
    channels = ["--channels", ",".join(map(str, FILTERS.channels))] * (instrument == "printout")
    made = bundle(tmp_path / "board", instrument, "--model", tmp_path / "m.atl", *channels)
    assert made["heap_needed_kb"] < made["heap_kb"]


def test_a_parity_error_is_a_fault_on_the_board(tmp_path):
    (tmp_path / "line.csv").write_text("sample,1680,1940\na,0.25,1.5\n")
    made = bundle(tmp_path / "board", "printout", "--channels", "1680,1940", "--bits", "7O1")
    options = ("--replay", tmp_path / "line.csv", "--bits", "7O1", "--framed", "--speed", 20)
    with (
        simulator(*options, "--fault", "flipped@30", instrument="printout") as sim,
        board(tmp_path / "board", sim.port, made["heap_needed_kb"]) as running,
    ):
        (reason,) = [reason for result in running.results(32) for reason in result["reasons"]]
    assert "parity error" in reason


def test_samples_are_screened_with_the_buttons(tmp_path):
    options = ("--trigger", "command", "--limit-net", 2, "--background-minutes", 1)
    heap_kb = bundle(tmp_path / "board", "gmc", *options)["heap_needed_kb"]
    source = ("--rate", 0.5, "--speed", 30)
    with (
        simulator(*source, instrument="gmc", stdin=subprocess.PIPE) as sim,
        board(tmp_path / "board", sim.port, heap_kb) as running,
    ):
        wait_for(lambda: any("watchdog_ms" in event for event in running.events()))
        press(running, MEASURE)
        assert running.results(1)[0]["codes"] == ["background_due"]
        press(running, DARK)
        wait_for(lambda: any(event.get("note") == "background" for event in running.events()))
        for rate, verdict, pin in [(20, "fail", FAIL), (0.5, "pass", PASS)]:
            tell(sim, f"present {rate}")
            press(running, MEASURE)
            assert running.results(1)[0]["verdict"] == verdict
            assert [high for high, level in running.levels().items() if level] == [pin]
        tell(sim, "present 2.5")
        press(running, MEASURE)
        press(running, ACKNOWLEDGE)
        assert "was stopped" in running.results(1)[0]["reasons"][0]


@pytest.mark.parametrize("shape", [(30, 60), (1, 1800)], ids=["named series", "line"])
def test_a_counter_gives_the_pis_verdicts_and_its_alarm_outlives_a_reset(tmp_path, shape):
    atline.learn_counts(log_of(counted(np.full(shape, 20.0)))).save(tmp_path / "m.atl")
    atline.write_table(
        log_of(counted(np.repeat([[20.0, 80, 20]], [10, 2, 500], 1), 3)).table, tmp_path / "log.csv"
    )
    heap_kb = bundle(tmp_path / "board", "gmc", "--model", tmp_path / "m.atl")["heap_needed_kb"]
    replay = ("--replay", tmp_path / "log.csv")
    with simulator(*replay, instrument="gmc") as sim:
        expected = results(
            sim.port, tmp_path / "pi", 20, "--model", tmp_path / "m.atl", instrument="gmc"
        )
    with (
        simulator(*replay, instrument="gmc") as sim,
        board(tmp_path / "board", sim.port, heap_kb) as running,
    ):
        found = running.results(20)
    assert (
        [r["verdict"] for r in found]
        == [r["verdict"] for r in expected]
        == ["pass"] * 10 + ["fail"] * 10
    )
    assert [r["values"]["counts"] for r in found] == [r["values"]["counts"] for r in expected]

    atline.write_table(log_of(np.full((1, 50), 20.0)).table, tmp_path / "log.csv")
    with (
        simulator(*replay, "--speed", 10, instrument="gmc") as sim,
        board(tmp_path / "board", sim.port) as running,
    ):
        (first,) = running.results(1)
        assert (first["verdict"], first["seq"] > 20) == ("fail", True)
        press(running, ACKNOWLEDGE)
        assert "pass" in [result["verdict"] for result in running.results(8)]


def test_the_button_measures_and_the_pins_follow_the_verdict_for_a_while(tmp_path):
    prepared(tmp_path, "three", "--trigger", "command", "--hold-s", 1)
    with (
        simulator("--replay", tmp_path / "line.csv") as sim,
        board(tmp_path / "board", sim.port) as running,
    ):
        wait_for(lambda: {"watchdog_ms": 8000} in running.events())
        assert running.levels() == {PASS: 0, WARN: 0, FAIL: 0}
        for verdict, high in [("fault", FAIL), ("outlier", FAIL), ("pass", PASS)]:
            press(running, MEASURE)
            assert running.results(1)[0]["verdict"] == verdict
            assert [event["pin"] for event in running.events() if event.get("level")][-1] == high
        wait_for(lambda: not any(running.levels().values()))


def test_a_silent_instrument_drops_the_pass_pin(tmp_path):
    prepared(tmp_path, "pls")
    with (
        simulator("--replay", tmp_path / "line.csv", "--fault", "missing@4") as sim,
        board(tmp_path / "board", sim.port) as running,
    ):
        assert [result["verdict"] for result in running.results(4)[2:]] == ["pass", "fault"]
        changes = [(event["pin"], event["level"]) for event in running.events() if "pin" in event]
    assert changes[3:8] == [(FAIL, 1), (FAIL, 0), (PASS, 1), (PASS, 0), (FAIL, 1)]


def test_a_damaged_model_on_the_board_is_a_fault(tmp_path):
    prepared(tmp_path, "pls")
    (tmp_path / "board" / "model.atl").write_bytes(model_file("pls").content[:-1])
    with simulator() as sim, board(tmp_path / "board", sim.port) as running:
        (result,) = running.results(1)
        assert running.levels() == {PASS: 0, WARN: 0, FAIL: 1}
    assert (result["verdict"], "cut short" in result["reasons"][0]) == ("fault", True)


WATCH_MEMORY = """
import builtins, gc
gc.threshold(1024)
plain = print
def print(line, **where):
    if not where:
        line = None
        gc.collect()
        plain(gc.mem_alloc())
builtins.print = print
"""


@pytest.mark.parametrize("count", [215, pytest.param(10_000, marks=pytest.mark.soak)])
def test_memory_does_not_grow(tmp_path, count):
    prepared(tmp_path, "three")
    with (
        simulator("--replay", tmp_path / "line.csv") as sim,
        board(tmp_path / "board", sim.port, 192, WATCH_MEMORY) as running,
    ):
        used = running.results(count)
    # The replay repeats every 43 rows.
    assert np.median(used[-43:]) <= np.median(used[43:86]) + 256
    assert sum(path.stat().st_size for path in (tmp_path / "board").glob("log?.txt")) <= 256 * 1024


@pytest.mark.parametrize("name", FITS)
def test_32_bit_arithmetic_stays_within_a_hundredth_of_the_error(name):
    wide = model_file(name).model
    readings = (tecator() if name == "spectra" else FILTERS).where(["set=test"]).readings[::2]
    with single_floats():
        narrow = read_model(model_file(name).content, BoardOps())
        numbers = [narrow.measure(narrow.ops.vector(reading)) for reading in readings]
    assert {type(row[1]) for row in numbers} == {np.float32}
    assert np.all(
        np.abs(np.subtract(numbers, [wide.measure(reading) for reading in readings]))
        <= wide.tolerances
    )
    for part in wide.header["constituents"]:
        assert part["tolerance"] <= 0.01 * part["validation"]["rmsecv"]


def test_what_a_board_cannot_run_is_refused_with_a_remedy(tmp_path):
    def refused(*options):
        return refusal(
            device("bundle", "--instrument", "filterwheel", "-o", tmp_path / "b", *options)
        )

    random = np.random.default_rng(0)
    level, difference = random.uniform(2, 4, 40), random.normal(0, 1e-5, 40)
    table = table_of(
        np.c_[level, level + difference, random.normal(size=40)],
        y=1e5 * difference + random.normal(0, 0.05, 40),
    )
    atline.calibrate(table, "y", "mlr").save(tmp_path / "mlr.atl")
    model_file("spectra").save(tmp_path / "wide.atl")
    assert "32-bit floats" in refused("--model", tmp_path / "mlr.atl")
    assert "fewer channels" in refused("--model", tmp_path / "wide.atl")
    assert "--log-kb" in refused("--log-kb", 2000)
    assert "two uses" in refused("--pass-pin", 0)
    assert not (tmp_path / "b").exists()


def test_a_bundle_holds_only_its_own_modules_and_replaces_only_a_bundle(tmp_path):
    bundle(tmp_path / "b", "as7265x")
    bundle(tmp_path / "b", "radpro")
    modules = {path.stem for path in (tmp_path / "b").rglob("*.mpy")}
    assert {"radpro", "counting"} <= modules
    assert not modules & {"ams", "photometry", "ops_numpy", "journal"}
    assert "other files" in refusal(device("bundle", "--instrument", "gmc", "-o", tmp_path))
