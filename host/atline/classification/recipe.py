"""The classification methods and their settings. A new setting is one field here."""

from dataclasses import dataclass
from typing import Annotated, Literal

from atline.preparation.settings import Recipe, Setting

CLASS_COVERAGE = 0.95  # A judgement: at 0.99, most similar strangers pass for a known class.
ON_SCORES = ("auto", "lda", "logit", "knn", "kernel")


@dataclass(frozen=True)
class ClassifierRecipe(Recipe):
    """A classification method and its settings. What is None is chosen by cross-validation."""

    method: Annotated[
        Literal["auto", "lda", "logit", "knn", "kernel", "stepwise"],
        Setting("How classes are told apart."),
    ] = "auto"
    pretreat: Annotated[str | None, Setting("Such as despike,snv,d1:15, or none.", "STEP,...")] = (
        None
    )
    reduce: Annotated[
        Literal["pls", "pca"], Setting("How spectra become a few scores.", methods=ON_SCORES)
    ] = "pls"
    order: Annotated[
        Literal["variance", "stepwise"], Setting("How the scores enter.", methods=("logit",))
    ] = "variance"
    components: Annotated[int | None, Setting("Scores; for stepwise, variables.", "N", low=1)] = (
        None
    )
    neighbours: Annotated[int | None, Setting("How many vote.", "K", low=1, methods=("knn",))] = (
        None
    )
    basis_size: Annotated[
        int | None, Setting("B-splines for a curve.", "N", low=4, methods=ON_SCORES)
    ] = None


@dataclass(frozen=True)
class Assurance(Recipe):
    """The assurance asked of a classifier, whatever its method."""

    sure: Annotated[float, Setting("A lower probability is a warning.", low=0, high=1)] = 0.8
    # With under 19 shuffles, no result could reach p = 0.05.
    permutations: Annotated[int, Setting("Shuffles to test chance.", "N", low=19, high=9999)] = 99
