"""Opening a model file, which must prove itself before it is used."""

import io

from atline_shared.errors import ModelError
from atline_shared.model import DEFAULT_OPS, Model
from atline_shared.modelfile import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import BinaryIO

    from atline_shared.hints import Ops


def _proven(file: "BinaryIO", ops: "Ops") -> Model:
    try:
        header, digest = decode(file, ops)
        if header["kind"] == "counts":
            from atline_shared.counts import CountModel  # A photometer's board need not hold it.

            model: Model = CountModel(header, digest, ops)
        else:
            model = Model(header, digest, ops)
        model.self_test()
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(
            f"the file holds a part that this atline does not know ({error!r}); upgrade atline"
        ) from None
    return model


def read_model(content: bytes, ops: "Ops" = DEFAULT_OPS) -> Model:
    """A model from the bytes of its file, checked and self-tested."""
    return _proven(io.BytesIO(content), ops)


def load_model(path: "str | PathLike[str]", ops: "Ops" = DEFAULT_OPS) -> Model:
    """Open an .atl file, or raise ModelError with the reason why it cannot be trusted."""
    try:
        with open(path, "rb") as file:
            return _proven(file, ops)
    except OSError as error:
        cause = getattr(error, "strerror", error)
        raise ModelError(f"{path}: cannot open the model: {cause}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
