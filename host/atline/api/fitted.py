"""A new model, as every function that makes one returns it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

from atline.api.outcome import Outcome
from atline.modelfile.export import ModelFile
from atline.preparation.training import RowSettings
from atline.report.blocks import Block, Json, Text
from atline.report.model import describe_model, model_title, ranking_table, summarise
from atline.support.arguments import check_arguments, checked
from atline.support.files import FilePath
from atline.support.outputs import check_output
from atline_shared import AtlineError, Model
from atline_shared.errors import Option


@dataclass(frozen=True, repr=False)
class Fitted(Outcome):
    """A new model. It is not `fit_for_use` if it predicts nothing, or passes other products."""

    file: ModelFile
    fit_for_use: bool = True
    report: Callable[[], Iterable[Block]] | None = None
    # For each constituent, the inner RMSECV of each pretreatment that a search tried.
    rankings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    made_from: tuple[FilePath, ...] = ()  # The files of other models, which it must not replace.
    read_as: str = ""  # how a counter's log was read

    @property
    def model(self) -> Model:
        return self.file.model

    @property
    def title(self) -> str:
        return model_title(self.model)

    def _summary(self) -> Json:
        extras = {"pretreatments": self.rankings, "read_as": self.read_as}
        return summarise(self.model) | {key: value for key, value in extras.items() if value}

    def blocks(self) -> list[Block]:
        rankings = starmap(ranking_table, self.rankings.items())
        reading = [Text(self.read_as)] if self.read_as else []
        return [*rankings, *describe_model(self.model), *reading]

    def _page(self) -> Iterable[Block]:
        return (self.report or self.blocks)()

    @checked
    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model file. A model that is not fit for use needs `force`."""
        if not (self.fit_for_use or force):
            notes = " ".join(self.model.header["about"]["notes"])
            raise AtlineError(
                "The model is not fit for use, so needs ", Option("force", True), f". {notes}"
            )
        check_output(path, None, self.made_from)
        self.file.save(path)


def split(options: Mapping[str, Any]) -> tuple[RowSettings, dict[str, Any]]:
    """The options on rows, and those of the method."""
    kinds = {name: kind for name, kind in RowSettings.__annotations__.items() if name != "notes"}
    check_arguments(options, kinds)
    settings = dict(options)
    rows = {name: settings.pop(name) for name in kinds if name in settings}
    return RowSettings(**rows), settings
