import json
import os
import subprocess

import numpy as np
import pytest

from atline_shared import AtlineError
from atline_sim.faults import Faults
from tests.device.rig import head, refusal, replay, results, sealed, simulator
from tests.support import TECATOR, run


def ask(instrument, request, now_ms=0):
    reply = instrument.step(sealed(request.encode()), now_ms)
    return json.loads(reply[:-10]) if reply else None


def identified(**options):
    instrument = head(**options)
    ask(instrument, "IDENTIFY")
    return instrument


def test_rows_advance_on_new_numbers_only_and_then_repeat():
    instrument = identified(noise=0.01)
    frames = [ask(instrument, f"MEASURE {seq}") for seq in (1, 1, 2, 3, 4, 4, 5)]
    assert [frame["name"] for frame in frames] == ["s1", "s1", "s2", "s3", "s4", "s4", "s1"]
    assert frames[0] == frames[1] != frames[6] | {"seq": 1}
    assert ask(instrument, "IDENTIFY")["last_seq"] == 5


def test_damaged_requests_are_ignored_and_an_unidentified_head_does_not_measure():
    instrument = head()
    assert instrument.step(b"IDENTIFY*00000000\nAT\r\n" + b"x" * 999 + b"\n", 0) == b""
    assert ask(instrument, "MEASURE 1") == {"type": "restarted", "seq": 1}


def test_speed_sets_the_measuring_time():
    instrument = identified(speed=2)
    assert ask(instrument, "MEASURE 1") is None
    assert (instrument.wake_ms, instrument.step(b"", 124)) == (125, b"")
    assert b'"frame"' in instrument.step(b"", 125)


def test_noise_is_seeded_and_in_the_units_of_the_table():
    frames = [
        ask(identified(rows=[[400] * 2000], noise=0.5, seed=seed), "MEASURE 1")
        for seed in (1, 1, 2)
    ]
    assert frames[0] == frames[1] != frames[2]
    dark, reference, sample = (np.array(frames[0][key]) for key in ("dark", "reference", "sample"))
    values = 100 * np.log10((reference - dark) / (sample - dark))
    assert (values.mean(), values.std()) == pytest.approx((400, 0.5), abs=0.04)


def test_too_many_channels_are_refused():
    with pytest.raises(AtlineError, match="at most 8192 filters"):
        head(np.ones((1, 8193)))


def test_a_presented_sample_stays_until_the_rows_resume():
    rows = replay()
    taken = [rows.take().name]
    for name in ("s4", "white", ""):
        rows.present(name)
        taken += [rows.take().name, rows.take().name]
    assert taken == ["s1", "s4", "s4", "white", "white", "s2", "s3"]


def test_typed_faults_strike_once_each_until_cleared():
    faults = Faults(["flat", "jam"], 0)
    for order in ("flat", "JAM"):
        faults.command(order)
    assert [faults.take() for _ in range(3)] == ["flat", "jam", None]
    faults.command("jam:1")
    assert faults.take() == "jam"
    faults.command("none")
    assert faults.take() is None


def test_standard_input_steers_a_running_simulator(tmp_path):
    with simulator("--replay", TECATOR, "--where", "set=test", stdin=subprocess.PIPE) as sim:
        for line, reply in [("present 1", "Error"), ("present 200", "Done"), ("fault jam", "Done")]:
            print(line, file=sim.stdin, flush=True)
            assert sim.stderr.readline().startswith(reply)
        sim.stdin.close()
        found = results(sim.port, tmp_path, 2)
    assert [(r["sample"], r["verdict"]) for r in found] == [("", "fault"), ("200", None)]


def test_named_variables_reach_the_export(tmp_path):
    with simulator("--replay", TECATOR, "--variables", "fat:protein") as sim:
        results(sim.port, tmp_path, 1)
    header, row = run("atline-device", "export", "--data", tmp_path).stdout.split()
    assert header.endswith(",fat,water,protein")
    assert list(map(float, row.split(",")[-3:])) == pytest.approx([22.5, 60.5, 16.7])


def test_a_link_replaces_a_killed_simulators_and_goes_with_its_own(tmp_path):
    link = tmp_path / "head"
    with simulator("--link", link):
        pass
    with simulator("--link", link) as sim:
        assert results(link, tmp_path, 1)[0]["sample"] == "dry"
        sim.terminate()
        assert sim.wait() == 0
    assert not os.path.lexists(link)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--link notes.txt", "cannot make the link"),
        ("--replay absent.csv", "absent.csv"),
        ("--fault gremlin", "Choose from saturated"),
        ("--fault flat:5", "from 0 to 1"),
        ("--fault flat@0", "flat@1"),
        ("--noise nan", "--noise"),
        ("--where set=test", "--replay"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, message):
    (tmp_path / "notes.txt").write_text("mine")
    assert message in refusal(run("atline-sim", "filterwheel", *arguments.split(), cwd=tmp_path))
    assert (tmp_path / "notes.txt").read_text() == "mine"
