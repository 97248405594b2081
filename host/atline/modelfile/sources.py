"""The forms in which the API takes a model."""

from typing import Protocol, runtime_checkable

from atline.support.files import FilePath
from atline_shared.loading import load_model, read_model
from atline_shared.model import Model


@runtime_checkable
class HoldsModel(Protocol):
    """A result that holds a model."""

    @property
    def model(self) -> Model: ...


ModelSource = Model | FilePath | bytes | HoldsModel


def as_model(source: ModelSource) -> Model:
    if isinstance(source, Model):
        return source
    if isinstance(source, HoldsModel):
        return source.model
    return read_model(source) if isinstance(source, bytes) else load_model(source)
