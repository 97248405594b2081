"""Drawing along a table's axis, be it a curve, a few filters or named variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from atline.preparation.parts import Floats

AXIS_LABELS = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)"}


def along_axis(axes: Any, channels: Sequence[Any], unit: str) -> Floats:
    """Label the x axis, and give each channel's position on it."""
    if isinstance(channels[0], str):
        positions = np.arange(len(channels), dtype=float)
        if len(channels) <= 40:
            axes.set_xticks(positions, channels, rotation=60, ha="right")
        return positions
    axes.set_xlabel(AXIS_LABELS.get(unit, "Channel"))
    return np.array(channels)
