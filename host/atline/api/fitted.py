"""A new model, as every function that makes one returns it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from atline.data.files import FilePath
from atline.modelfile.export import ModelFile
from atline.preparation.training import RowSettings
from atline.report.blocks import Block
from atline.report.model import describe_model, summarise
from atline_shared import AtlineError, Model

# Told the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


class RowOptions(TypedDict, total=False):
    """How rows are grouped and screened, in every kind of fit."""

    group: str | None
    noise: float
    exclude: Mapping[str, str]
    screen: bool


@dataclass(frozen=True)
class Fitted:
    """A new model. It is not `fit_for_use` if it predicts nothing, or passes other products."""

    file: ModelFile
    fit_for_use: bool = True
    report: Callable[[], Iterable[Block]] | None = None
    # For each constituent, the inner RMSECV of each pretreatment that a search tried.
    rankings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.file.model

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return summarise(self.model) | ({"pretreatments": self.rankings} if self.rankings else {})

    def save(self, path: FilePath, *, force: bool = False) -> None:
        if not (self.fit_for_use or force):
            notes = " ".join(self.model.header["about"]["notes"])
            raise AtlineError(f"The model is not fit for use, so needs force=True. {notes}")
        self.file.save(path)

    def write_report(self, path: FilePath) -> None:
        from atline.report.page import write_report

        content = self.report() if self.report else describe_model(self.model)
        write_report(path, f"{self.model.kind.capitalize()}: {self.model.product}", content)


def silent(share: float) -> None:
    pass


def split(options: Mapping[str, Any]) -> tuple[RowSettings, dict[str, Any]]:
    """The options on rows, and those of the method."""
    settings = dict(options)
    rows = {name: settings.pop(name) for name in RowOptions.__annotations__ if name in settings}
    return RowSettings(**rows), settings


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
