"""One model, scored everywhere that it can be: all must agree."""

import csv
import json
import subprocess

import numpy as np
import pytest

from atline.data import write_table
from atline_shared import load_model
from tests.host.tables import atline
from tests.support import micropython, run, script

ON_MICROPYTHON = """
import json, sys
from atline_shared import load_model
model = load_model(sys.argv[-2])
for reading in json.load(open(sys.argv[-1])):
    result = model.score(reading)
    print(json.dumps({"verdict": result.verdict, "values": result.values}))
"""


def behind_a_serial_line(model, data, count):
    command = [
        script("atline-sim"),
        "filterwheel",
        "--replay",
        data,
        "--noise",
        "0",
        "--speed",
        "0",
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as simulator:
        try:
            port = simulator.stdout.readline().decode().strip()
            job = ["--data", data.parent / "device", "--model", model, "--count", count, "--json"]
            done = run("atline-device", "run", "--instrument", "filterwheel", "--port", port, *job)
        finally:
            simulator.terminate()
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_same_everywhere(path, table):
    """Score `table` alone, in a batch, by `predict`, on the device and under MicroPython."""
    model = load_model(path)
    readings = table.readings[:, model.match(table.channels)]
    alone = [model.score(reading) for reading in readings]
    verdicts = [result.verdict for result in alone]
    batch = model.score_many(readings)
    assert list(batch.verdicts) == verdicts
    for together, single in zip(batch, alone, strict=True):
        assert together.values == pytest.approx(single.values, abs=1e-9)

    data, listed = path.parent / "parity.csv", path.parent / "parity.json"
    write_table(table, data)
    listed.write_text(json.dumps(readings.tolist()))
    printed = list(csv.DictReader(atline("predict", path, data).stdout.splitlines()))
    assert [row["verdict"] for row in printed] == verdicts
    for row, single in zip(printed, alone, strict=True):
        values = {name: type(value)(row[name]) for name, value in single.values.items()}
        assert values == pytest.approx(single.values, abs=1e-9)

    errors = [part["validation"].get("rmsecv", 1) for part in model.header["constituents"]]
    on_micropython = map(json.loads, micropython(ON_MICROPYTHON, path, listed).splitlines())
    for elsewhere in (list(on_micropython), behind_a_serial_line(path, data, len(table))):
        assert [result["verdict"] for result in elsewhere] == verdicts
        for there, here in zip(elsewhere, alone, strict=True):
            assert there["values"] == pytest.approx(
                here.values, abs=0.01 * min(errors, default=0.1)
            )
    return verdicts


def with_strangers(table):
    """The table, with its first row made flat and its second given a foreign band."""
    table = table.take(slice(None))
    table.readings[0] = 0.7
    table.readings[1] += 0.1 * np.sin(np.arange(len(table.channels))) ** 8
    return table
