"""The calibration methods and their settings. A new setting is one field here."""

from dataclasses import dataclass
from typing import Annotated, Literal

from atline.preparation.settings import Recipe, Setting

FUNCTIONAL = ("fpls", "fpcr")
REDUCING = ("pls", "pcr", *FUNCTIONAL, "kernel")


@dataclass(frozen=True)
class CalibrationRecipe(Recipe):
    """A calibration method and its settings. A number that is None is set by cross-validation."""

    method: Annotated[
        Literal["auto", "pls", "fpls", "pcr", "fpcr", "mlr", "cls", "kernel"],
        Setting("Given a number of components, the default is pls."),
    ] = "auto"
    pretreat: Annotated[str, Setting("Such as snv,d1:15, or search.", "STEP,...")] = "none"
    components: Annotated[
        int | None, Setting("How many components.", "N", low=1, methods=REDUCING)
    ] = None
    basis: Annotated[
        Literal["bspline", "fourier", "wavelet"] | None,
        Setting("The kind of basis, bspline if not given.", methods=FUNCTIONAL),
    ] = None
    basis_size: Annotated[
        int | None, Setting("How many basis functions.", "N", low=4, methods=FUNCTIONAL)
    ] = None
    smoothing: Annotated[
        float | None, Setting("The penalty on rough spectra.", low=0, methods=FUNCTIONAL)
    ] = None
    roughness: Annotated[
        float | None, Setting("The penalty on rough coefficients.", low=0, methods=FUNCTIONAL)
    ] = None
    constraint: Annotated[
        Literal["origin", "zero-sum"] | None,
        Setting("No intercept, or coefficients that sum to 0.", methods=("mlr",)),
    ] = None
    search: Annotated[
        Literal["forward", "exhaustive"] | None, Setting("How to pick channels.", methods=("mlr",))
    ] = None
    choose: Annotated[int | None, Setting("How many channels.", "K", low=1, methods=("mlr",))] = (
        None
    )
    baseline: Annotated[
        int | None, Setting("The baseline's order; -1 is none.", "ORDER", low=-1, methods=("cls",))
    ] = None
    metric: Annotated[
        Literal["pca", "d1", "d2"] | None, Setting("How spectra are compared.", methods=("kernel",))
    ] = None

    @property
    def steps(self) -> str:
        """The pretreatment without the word `search`, which adds the best of the usual ones."""
        return ",".join(w for w in self.pretreat.split(",") if w.strip().lower() != "search")

    @property
    def searches_pretreatment(self) -> bool:
        return self.steps != self.pretreat
