"""What is in front of the instrument: the next row of a table, or whatever was presented."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from atline.data import read_table
from atline_shared import AtlineError


@dataclass(frozen=True)
class Sample:
    name: str
    reading: NDArray[np.float64]
    """Infinite or NaN in a channel where no light arrives."""
    standard: bool = False


class Replay:
    """Plays rows in order, over and over, unless one sample is being held in the beam."""

    def __init__(
        self,
        channels: Sequence[float] | Sequence[str],
        unit: str,
        names: Sequence[str],
        readings: NDArray[np.float64],
    ) -> None:
        self.channels = channels
        self.unit = unit
        self.readings = readings
        self._samples = [Sample(name, row) for name, row in zip(names, readings, strict=True)]
        self._rows = self._playing = cycle(self._samples)

    @classmethod
    def from_file(cls, path: str, where: Sequence[str], variables: str | None) -> "Replay":
        table = read_table(path, variables=variables).where(where)
        channels = np.asarray(table.channels).tolist()
        return cls(channels, table.unit, table.samples, table.readings)

    @classmethod
    def made_up(cls, filters: Sequence[float] = (1680, 1940, 2100, 2180, 2230, 2310)) -> "Replay":
        """Invented absorbances, for trying a device with no data to hand."""
        dry = np.resize([0.25, 0.41, 0.46, 0.44, 0.39, 0.48], len(filters))
        water = np.resize([0.01, 0.12, 0.03, 0.02, 0.02, 0.03, 0.05], len(filters))
        readings = np.array([dry, dry + water, dry + 2 * water])
        return cls(list(map(float, filters)), "nm", ["dry", "moist", "wet"], readings)

    def take(self) -> Sample:
        """The sample for one measurement."""
        return next(self._playing)

    def present(self, name: str) -> None:
        """Hold `white`, `dark` or a named sample in the beam. An empty name resumes the rows."""
        standards = {"white": 0.0, "dark": np.inf}
        if not name:
            self._playing = self._rows
        elif name in standards:
            self._playing = cycle(
                [Sample(name, np.full(len(self.channels), standards[name]), True)]
            )
        elif repeats := [sample for sample in self._samples if sample.name == name]:
            self._playing = cycle(repeats)
        else:
            raise AtlineError(
                f"no sample is named {name!r}. Present white, dark or a name from the table, "
                f"such as {self._samples[0].name!r}."
            )
