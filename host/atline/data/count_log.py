"""A counter's log: a row for each interval, with `time`, `counts`, and perhaps `sample`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from atline.data.table import Table
from atline_shared import AtlineError

GAP = 1.5  # intervals between two rows: halfway between none missing and one missing
# These are judgements, from how loggers name rows and how far their clocks stray.
CLOCK_ERROR = 0.02  # An interval this near to whole seconds is taken to be whole.
DURATION_ERROR = 0.1  # A count whose own duration is further from the interval is left out.
MOSTLY = 0.6  # A series in which this share of steps go backwards has its newest row first.
FEWEST_NAMED = 5  # rows to a name, on average; fewer means that the names only number the rows


def newest_first(times: NDArray[np.float64]) -> bool:
    return bool(np.mean(np.diff(times, prepend=0) < 0) > MOSTLY)


def usual_step_s(steps: NDArray[np.float64]) -> float:
    """The usual one of the times between rows, or 0 if time never moves on."""
    usual = float(np.median(steps[steps > 0])) if np.any(steps > 0) else 0
    return (
        round(usual) if abs(usual - round(usual)) < CLOCK_ERROR * usual else float(f"{usual:.3g}")
    )


@dataclass(frozen=True, eq=False)
class CountLog:
    table: Table  # its one channel is the counts
    times: NDArray[np.float64]  # in seconds
    window_s: float | None = None  # the time that a count covers, if its kind says, as CPM does
    remarks: tuple[str, ...] = ()  # on how the log was read

    @property
    def read_as(self) -> str:
        """One line that says how the log was read."""
        gaps = int(np.sum(~self._usable))
        size = f"Read {len(self.counts) - gaps:,} counts of {self.interval_s:g} s"
        size += f" and {gaps:,} gap(s)" if gaps else ""
        remarks, others = list(self.remarks), self.other_lengths
        if len(others):
            remedy = f"take them alone by choosing the rows where seconds={np.median(others):g}"
            remarks.append(f"{len(others):,} of those are counts of another length, so {remedy}")
        return f"{size}: {'; '.join(remarks)}." if remarks else f"{size}."

    @cached_property
    def _usable(self) -> NDArray[np.bool]:
        usable = np.isfinite(self.counts)
        if self._durations is not None:
            usable &= np.abs(self._durations / self.interval_s - 1) < DURATION_ERROR
        return usable

    @property
    def other_lengths(self) -> NDArray[np.float64]:
        """The seconds of each count that is left out because it lasted another time."""
        if self._durations is None:
            return np.empty(0)
        return self._durations[np.isfinite(self.counts + self._durations) & ~self._usable]

    @property
    def counts(self) -> NDArray[np.float64]:
        """Each row's count, or NaN where it has none."""
        return self.table.readings[:, 0]

    @cached_property
    def names(self) -> list[str]:
        """The series that each row belongs to; empty if the log names none."""
        samples = self.table.samples if self.table.has("sample") else []
        named = samples and len(samples) >= FEWEST_NAMED * len(set(samples))
        return samples if named else [""] * len(self.counts)

    @cached_property
    def series(self) -> dict[str, NDArray[np.intp]]:
        """The rows of each named series, oldest first."""
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.names):
            rows.setdefault(name, []).append(row)
        found = {name: np.array(members) for name, members in rows.items()}
        for name, members in found.items():
            if newest_first(self.times[members]):
                found[name] = members[::-1]
        return found

    @cached_property
    def _durations(self) -> NDArray[np.float64] | None:
        """Each count's own duration, where the device exported that."""
        stated = self.table.reference("seconds").values if self.table.has("seconds") else None
        return stated if stated is not None and np.any(stated > 0) else None

    @cached_property
    def interval_s(self) -> float:
        if self.window_s:
            return self.window_s
        steps = self._durations
        if steps is None:
            steps = np.concatenate([np.diff(self.times[rows]) for rows in self.series.values()])
        if not np.mean(steps > 0 if len(steps) else False) > 0.5:
            raise AtlineError(
                f"{self.table.source}: most rows have the same time as the one before, so the "
                "counting interval is unknown. Write the times with their seconds."
            )
        return usual_step_s(steps)

    def stretches(self, name: str) -> list[NDArray[np.intp]]:
        """A series' rows, split wherever counts are missing. A gap is never a count of zero."""
        rows = self.series[name]
        good = self._usable[rows]
        steps = np.diff(self.times[rows]) / self.interval_s
        # A logger's clock may stamp one row early, and so the next one late.
        lateness = steps + np.minimum(np.append(0, steps[:-1] - 1), 0)
        broken = (lateness > GAP) | (steps < 0)
        edges = [0, *(np.flatnonzero(broken | ~good[1:] | ~good[:-1]) + 1).tolist(), len(rows)]
        return [rows[start:end] for start, end in pairwise(edges) if good[start]]
