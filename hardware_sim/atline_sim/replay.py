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
    def made_up(cls) -> "Replay":
        """Invented absorbances at six common filters, for trying a device with no data to hand."""
        filters = [1680.0, 1940.0, 2100.0, 2180.0, 2230.0, 2310.0]
        dry = np.array([0.25, 0.41, 0.46, 0.44, 0.39, 0.48])
        water = np.array([0.01, 0.12, 0.03, 0.02, 0.02, 0.03])
        readings = np.array([dry, dry + water, dry + 2 * water])
        return cls(filters, "nm", ["dry", "moist", "wet"], readings)

    def take(self) -> Sample:
        """The sample for one measurement."""
        return next(self._playing)

    def present(self, name: str) -> None:
        """Hold `white`, `dark` or a named sample in the beam. An empty name resumes the rows."""
        standards = {"white": 0.0, "dark": np.inf}
        if not name:
            self._playing = self._rows
        elif name in standards:
            self._playing = cycle([Sample(name, np.full(len(self.channels), standards[name]))])
        elif repeats := [sample for sample in self._samples if sample.name == name]:
            self._playing = cycle(repeats)
        else:
            raise AtlineError(
                f"no sample is named {name!r}. Present white, dark or a name from the table, "
                f"such as {self._samples[0].name!r}."
            )
