"""The journal as one CSV table, which `atline` reads as data."""

import csv
from functools import cache
from typing import TextIO

from atline_device.core.records import Adjustment
from atline_device.journal.entries import Setup
from atline_device.journal.reader import Reader
from atline_shared import columns
from atline_shared.text import spreadsheet_cell


def write_csv(journal: Reader, out: TextIO) -> None:
    """Stream every result. A column that a result's setup lacks is left empty."""
    setups = journal.setups()
    if any(loss.others for loss in journal.losses()):
        setups |= _stand_ins(journal, setups)
    headers = {number: _channel_headers(setup) for number, setup in setups.items()}
    channels = list(dict.fromkeys(h for setup in headers.values() for h in setup))
    constituents = list(dict.fromkeys(n for s in setups.values() for n in s.units))
    settings = list(dict.fromkeys(n for s in setups.values() for n in s.settings))
    axis = [columns.AXIS_UNIT] * any(setup.unit for setup in setups.values())
    taken = {*columns.LEADING, *columns.TRAILING, columns.AXIS_UNIT, *channels}
    header = [
        *columns.LEADING,
        *(f"{name}_result" if name in taken else name for name in constituents),
        *(name + columns.INTERVAL for name in constituents),
        *columns.TRAILING,
        *(
            f"{name}_setting" if name in taken or name in constituents else name
            for name in settings
        ),
    ]
    writer = csv.writer(out)
    writer.writerow(map(spreadsheet_cell, [*header, *axis, *channels]))
    places = cache(lambda number: _places(_channel_headers(journal.setup(number)), channels))
    for entry in journal.entries():
        setup, outcome, reading = journal.setup(entry.setup), entry.outcome, entry.reading
        writer.writerow(
            [
                entry.seq,
                entry.time,
                _cell(entry.sample),
                entry.verdict,
                _cell(columns.SEPARATOR.join(outcome["reasons"])),
                setup.model,
                *(_cell(outcome["values"].get(name)) for name in constituents),
                *(outcome["intervals"].get(name) for name in constituents),
                outcome["kind"],
                _cell(outcome["product"]),
                outcome["check"],
                _cell(outcome["operator"]),
                _cell(adjustment_text(outcome["adjustment"])),
                "yes" if entry.synchronised else "no",
                columns.SEPARATOR.join(outcome["codes"]),
                *(_cell(setup.settings.get(name)) for name in settings),
                *(setup.unit for _ in axis),
                *(reading[i] if reading and i is not None else None for i in places(entry.setup)),
            ]
        )


def _stand_ins(journal: Reader, setups: dict[int, Setup]) -> dict[int, Setup]:
    """A setup for the results whose own is lost, so that their values still get columns."""
    found: dict[int, Setup] = {}
    for entry in journal.entries():
        if entry.setup not in setups:
            units = found.setdefault(entry.setup, journal.setup(entry.setup)).units
            units.update(dict.fromkeys(entry.outcome["values"], ""))
    return found


def adjustment_text(adjustment: Adjustment) -> str:
    return "; ".join(f"{n} x {a['slope']:g} {a['bias']:+g}" for n, a in adjustment.items())


def _channel_headers(setup: Setup) -> list[str]:
    return [
        channel if isinstance(channel, str) else repr(channel).removesuffix(".0")
        for channel in setup.channels
    ]


def _places(own: list[str], channels: list[str]) -> list[int | None]:
    """Where a setup's readings hold each of the table's channels."""
    index = {header: i for i, header in enumerate(own)}
    return [index.get(header) for header in channels]


def _cell(value: float | str | None) -> float | str | None:
    return spreadsheet_cell(value) if isinstance(value, str) else value
