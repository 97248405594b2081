"""The gates and their settings. A new setting is one field here."""

from dataclasses import dataclass
from typing import Annotated, Literal

from atline.preparation.settings import Recipe, Setting

GATE_COVERAGE = 0.99  # A judgement for a calibration, so that few good samples are held.


@dataclass(frozen=True)
class GateRecipe(Recipe):
    """A gate and its settings. Only a conformity model lets its user set the last."""

    gate: Annotated[
        Literal["auto", "depth", "abd", "infimal", "simca", "raman"],
        Setting("How unlike spectra are recognised. auto is depth, or raman on a Raman axis."),
    ] = "auto"
    coverage: Annotated[
        float, Setting("The share of good material to accept.", low=0.5, high=0.9999)
    ] = 0.95
    components: Annotated[
        int | None, Setting("How many components, 3 if not given.", "N", low=1, methods=("simca",))
    ] = None
