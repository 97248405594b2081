"""From a count log to a model file."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from atline.counting.alarms import false_alarm_share, line_limits, series_limits
from atline.counting.background import covers_a_day, fit_background
from atline.counting.detection import Detection
from atline.counting.process import fit_process, unusual_series
from atline.data import CountLog
from atline.modelfile.export import ModelFile, header_for, seal
from atline.preparation.parts import OPS, Floats, Integers, Mask
from atline.preparation.training import data_digest
from atline_shared import AtlineError
from atline_shared.counts import Tracker
from atline_shared.errors import Option
from atline_shared.header import (
    LONGEST,
    SHORTEST,
    About,
    CountLimits,
    CountProcess,
    CountsPart,
    LeftOut,
    Watch,
)
from atline_shared.line import LineTest

# These are judgements.
LENGTHS = (1000, 600, 300, 200, 120, 60, 30)  # in counts, for cutting one long log
FEWEST_SERIES, ENOUGH_SERIES = 5, 20
EXAMPLE_COUNTS = 20  # in the self-test
TOLERANCE = 0.05  # of the sums, in SDs


@dataclass(frozen=True)
class Series:
    names: list[str]
    counts: Floats  # series × intervals
    times_s: Floats  # likewise
    steady: bool  # cut from a longer log, so that they have no common start
    left_out: list[LeftOut]


def whole_series(stretch: Integers, rows: int) -> list[Integers]:
    return list(stretch[: len(stretch) // rows * rows].reshape(-1, rows))


def series_name(log: CountLog, rows: Integers) -> str:
    return f"{log.names[rows[0]]} from row {log.table.lines[rows[0]]}".strip()


def summed(log: CountLog, series: list[Integers], length: int) -> Floats:
    counts: Floats = log.counts[np.array(series)].reshape(len(series), length, -1).sum(2)
    return counts


def _cut(log: CountLog, length: int | None, parts: int) -> Series:
    stretches = {name: log.stretches(name) for name in log.series}
    left_out: list[LeftOut] = []
    steady = len(stretches) < FEWEST_SERIES
    if steady:
        pieces = [piece for found in stretches.values() for piece in found]
        enough = (n for n in LENGTHS if sum(len(p) // (n * parts) for p in pieces) >= ENOUGH_SERIES)
        length = length or next(enough, LENGTHS[-1])
        series = [rows for piece in pieces for rows in whole_series(piece, length * parts)]
        names = [series_name(log, rows) for rows in series]
    else:
        # Only the opening stretch of a run is in step with the others.
        opening = {
            name: found[0] if found and found[0][0] == log.series[name][0] else np.array([], int)
            for name, found in stretches.items()
        }
        sizes = [len(rows) // parts for rows in opening.values()]
        usual, times = Counter(sizes).most_common(1)[0]
        length = length or (usual if 2 * times > len(sizes) else int(np.quantile(sizes, 0.2)))
        names = [name for name, rows in opening.items() if len(rows) >= length * parts]
        series = [opening[name][: length * parts] for name in names]
        left_out = [
            {"sample": n, "code": "short_series", "reason": "short, or has a gap"}
            for n in opening
            if n not in names
        ]
    if not SHORTEST <= length <= LONGEST or len(series) < FEWEST_SERIES:
        raise AtlineError(
            f"{log.table.source}: there are {len(series)} unbroken series of {length} counts. At "
            f"least {FEWEST_SERIES} are needed, of {SHORTEST} to {LONGEST:,} counts each; record "
            "for longer, or change ",
            Option("length"),
        )
    times_s = log.times[np.array(series)[:, ::parts]]
    return Series(names, summed(log, series, length), times_s, steady, left_out)


def _proven(
    process: CountProcess, limits: CountLimits, interval_s: float, series: Floats
) -> tuple[CountsPart, Literal[32, 64]]:
    """The model with what it detects and its self-test, and the bits that it needs."""

    def replay(counts: Floats, number: type = float) -> tuple[float, float, float]:
        if "line" in limits:
            return LineTest(limits["line"], interval_s, limits["watch"], number).replay(counts)
        return Tracker(process, OPS, number).replay(counts)

    opening, detects = series[:EXAMPLE_COUNTS], Detection(process, limits, interval_s)
    step = detects.step()
    part: CountsPart = {
        **process,
        **limits,
        "interval_s": interval_s,
        "smallest_rise": step["rise"],
        "smallest_fall": step["fall"],
        "passages": detects.passages(),
        "example": {"counts": opening, "numbers": replay(opening)},
        "tolerance": TOLERANCE,
    }
    # A series' filter gathers rounding errors to its end, but a line's sums keep returning to 0.
    checked = opening if "line" in limits else series
    enough = np.allclose(replay(checked, np.float32), replay(checked), 0, TOLERANCE / 2)
    return part, 32 if enough else 64


def _about(series: Series, odd: Mask) -> About:
    reason = "far hotter, colder or burstier than the rest"
    unusual: list[LeftOut] = [
        {"sample": name, "code": "unusual_series", "reason": reason}
        for name in compress(series.names, odd)
    ]
    notes = []
    if np.sum(~odd) < ENOUGH_SERIES:
        notes += [
            f"With under {ENOUGH_SERIES} series, the false alarms may be far from those stated."
        ]
    if series.steady and not covers_a_day(series.times_s[~odd]):
        notes += ["The log does not cover a day, so a daily swing would raise alarms."]
    return {
        "method": "cut from one log" if series.steady else "named series",
        "data_sha256": data_digest(series.counts[~odd]),
        "left_out": series.left_out + unusual,
        "notes": notes,
    }


def learn_counts(
    log: CountLog,
    *,
    length: int | None = None,
    interval_s: float | None = None,
    false_alarms: str = "1/month",
    watch: Watch = "both",
    product: str | None = None,
) -> ModelFile:
    """Learn from named series, or from one log cut into series of `length` intervals."""
    interval_s = log.interval_s if interval_s is None else interval_s
    parts = round(interval_s / log.interval_s) if 0 < interval_s < 1e9 else 0
    if not parts or abs(parts * log.interval_s / interval_s - 1) > 1e-3:
        raise AtlineError(
            f"the interval must be a whole multiple of the log's {log.interval_s:g} s"
        )
    series = _cut(log, length, parts)
    odd = unusual_series(series.counts, series.steady)
    if np.sum(~odd) < FEWEST_SERIES:
        raise AtlineError(
            f"{log.table.source}: under {FEWEST_SERIES} series are alike; record more"
        )
    kept = series.counts[~odd]
    process = fit_process(kept, series.steady)
    share = false_alarm_share(false_alarms, interval_s * process["length"])
    if series.steady:
        usual = fit_background(kept.ravel(), series.times_s[~odd].ravel(), interval_s)
        limits = line_limits(usual, interval_s, process["length"], share, watch)
    else:
        limits = series_limits(process, share, watch)
    part, bits = _proven(process, limits, interval_s, kept[0])
    header = header_for(log.table.take([0]), "counts", product, _about(series, odd))
    return seal(header | {"counts": part, "channels": [], "bits_needed": bits})
