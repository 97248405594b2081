"""The whole job on the Tecator meat data: calibrate, export, and measure over a serial line."""

import json
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from atline.api.calibrate import calibrate
from atline.data import Table, read_table, write_table
from atline.modelfile.export import ModelFile
from atline.preparation.linalg import rms
from atline.report.blocks import Block, Grid, Text
from atline.routine.filters import through_filters
from atline_shared import AtlineError
from atline_shared.verdicts import VERDICTS

TECATOR = Path(__file__).parents[1] / "datasets" / "tecator.csv"
TARGETS = ("fat", "water", "protein")
# These settings were chosen so that the demonstration is short and shows each verdict.
FAT_LIMIT = 40.0
FILTERS_NM = tuple(range(860, 1031, 10))
BANDWIDTH_NM = 10.0
FOREIGN = "foreign"
FOREIGN_AT, FAULT_AT = 8, 15  # which measurements, counted from 1
SPEED = 8  # times that of the simulated filter wheel
PANEL_INTERVAL_S = 4


@dataclass(frozen=True)
class Line:
    """The files of the demonstration."""

    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "meat.atl"

    @property
    def samples(self) -> Path:
        return self.folder / "line.csv"

    @property
    def device_data(self) -> Path:
        return self.folder / "device"


class Measurement(NamedTuple):
    """A result as the device printed it, with the laboratory's values for its sample."""

    sample: str
    verdict: str
    values: dict[str, float]
    shown: dict[str, str]
    reasons: list[str]
    lab: dict[str, float]


def filter_readings() -> Table:
    table = through_filters(read_table(TECATOR), FILTERS_NM, BANDWIDTH_NM)
    columns = {name + " (%)" * (name in TARGETS): cells for name, cells in table.columns.items()}
    return Table("Tecator", table.readings, table.channels, "nm", columns=columns)


def calibrate_meat(table: Table) -> ModelFile:
    known = table.where(["set=cal,val"])
    return calibrate(known, TARGETS, spec={"fat": (None, FAT_LIMIT)}, product="minced meat").file


def samples_on_line(table: Table) -> Table:
    """The test samples, one of them twice because of the fault, and one made-up foreign sample."""
    test = table.where(["set=test"])
    rows = list(range(len(test)))
    for place in (FOREIGN_AT - 1, FAULT_AT - 1):
        rows.insert(place, rows[place])
    line = test.take(rows)
    # Meat with something in it that absorbs at 900 nm.
    band = np.exp(-0.5 * ((np.array(line.channels) - 900) / 12) ** 2)
    line.readings[FOREIGN_AT - 1] += 0.05 * band
    for name, cells in line.columns.items():
        cells[FOREIGN_AT - 1] = FOREIGN if name == "sample" else ""
    return line


@contextmanager
def _process(module: str, *arguments: object) -> Iterator[Iterator[str]]:
    """Run one of our programs, give its lines of output, and never leave it running."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            yield process.stdout or iter(())
        finally:
            process.terminate()


def _results(line: Line, *pace: object) -> Generator[dict[str, Any], None, None]:
    """Start the simulator and the device, and give each result as the device prints it."""
    replay = ["--replay", line.samples, "--noise", 0, "--speed", SPEED]
    with _process("atline_sim", "filterwheel", *replay, "--fault", f"saturated@{FAULT_AT}") as sim:
        port = next(sim, "").strip()
        instrument = ["--instrument", "filterwheel", "--port", port]
        job = ["--data", line.device_data, "--model", line.model, *pace]
        with _process("atline_device", "run", *instrument, *job, "--json") as device:
            yield from map(json.loads, device)


def measure(line: Line, file: ModelFile, samples: Table) -> Iterator[Measurement]:
    """Measure each sample once."""
    file.save(line.model)
    write_table(samples, line.samples)
    results = 0
    references = {name: samples.reference(name).values for name in TARGETS}
    for result in _results(line, "--count", len(samples)):
        lab = {name: float(values[results]) for name, values in references.items()}
        results += 1
        yield Measurement(**{name: result[name] for name in Measurement._fields[:-1]}, lab=lab)
    if results < len(samples):
        raise AtlineError(f"the device stopped after {results} of {len(samples)} measurements")


def errors_reached(measured: list[Measurement]) -> list[Block]:
    """The RMSEP of each constituent, and a tally of the verdicts."""
    meat = [each for each in measured if each.values and each.sample != FOREIGN]
    misses = {name: np.array([m.values[name] - m.lab[name] for m in meat]) for name in TARGETS}
    rows = [[f"{name} %", f"{rms(errors):.2f}", str(len(meat))] for name, errors in misses.items()]
    verdicts = [each.verdict for each in measured]
    return [
        Grid(["Constituent", "RMSEP", "Samples"], rows),
        Text(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in VERDICTS)),
        Text("Data: Tecator AB, Infratec Food and Feed Analyzer. The filters are simulated."),
    ]


@contextmanager
def panel(line: Line, port: int) -> Iterator[str]:
    """Serve the operator's screen, and give the line that says where."""
    with _process("atline_device", "serve", "--data", line.device_data, "--panel", port) as serve:
        where = next(serve, "").strip()
        if not where:
            raise AtlineError("the panel did not start, for the reason above.")
        yield where


def keep_measuring(line: Line) -> NoReturn:
    """Measure the samples over and over, at a pace for watching."""
    with closing(_results(line, "--interval", PANEL_INTERVAL_S)) as results:
        for _ in results:
            pass
    raise AtlineError("the device stopped")
