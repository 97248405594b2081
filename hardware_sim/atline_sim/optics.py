"""What happens to the light between the lamp and the detector."""

import numpy as np
from numpy.typing import NDArray

OPTICAL_FAULTS = ("ageing", "drift", "scatter")
AGEING = 0.99  # Of the lamp's light, left after each strike.
DRIFT = 0.001  # Absorbance added at the last channel by each strike, and none at the first.
SCATTER = 0.05  # The SD of a repack's offset and of its relative change in path length.


class Optics:
    """Ageing and drift add up and stay. Scatter belongs to one presentation."""

    def __init__(self, noise: float, random: np.random.Generator) -> None:
        self._noise, self._random = noise, random
        self._drift = 0.0
        self.lamp = 1.0

    def seen(self, reading: NDArray[np.float64], fault: str | None) -> NDArray[np.float64]:
        """A reading as the detector gets it. It is infinite where no light arrives."""
        self.lamp *= AGEING if fault == "ageing" else 1
        self._drift += DRIFT * (fault == "drift")
        if fault == "scatter":
            path, offset = self._random.normal(0, SCATTER, 2)
            reading = reading * (1 + path) + offset
        if self._drift:
            reading = reading + np.linspace(0, self._drift, len(reading))
        if self._noise:
            reading = reading + self._random.normal(0, self._noise, len(reading))
        return np.where(np.isfinite(reading), reading, np.inf)
