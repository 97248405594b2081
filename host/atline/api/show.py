"""The function behind `atline show`."""

from dataclasses import dataclass

from atline.api.outcome import Outcome
from atline.modelfile.sources import ModelSource, as_model
from atline.report.blocks import Block, Json
from atline.report.model import describe_model, model_title, summarise
from atline.support.arguments import checked
from atline_shared import Model


@dataclass(frozen=True, repr=False)
class Description(Outcome):
    """The description of a model file."""

    model: Model

    @property
    def title(self) -> str:
        return model_title(self.model)

    def _summary(self) -> Json:
        return summarise(self.model)

    def blocks(self) -> list[Block]:
        return describe_model(self.model)


@checked
def show(model: ModelSource) -> Description:
    """Check a model file, and say what is in it."""
    return Description(as_model(model))
