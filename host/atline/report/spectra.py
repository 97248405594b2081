"""Drawing along a table's axis, be it a curve, a few filters or named variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from atline.preparation.parts import Floats

AXIS_LABELS = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)"}
MOST_NAMES = 40  # along an axis. It was chosen by eye: more run into each other.


def along_axis(axes: Any, channels: Sequence[Any], unit: str) -> Floats:
    """Label the x axis, and give each channel's position on it."""
    if isinstance(channels[0], str):
        positions = np.arange(len(channels), dtype=float)
        if len(channels) <= MOST_NAMES:
            axes.set_xticks(positions, channels, rotation=60, ha="right")
        return positions
    axes.set_xlabel(AXIS_LABELS.get(unit, "Channel"))
    return np.array(channels)
