"""Opening a model file, which must prove itself before it is used."""

import io
import sys

from atline_shared.errors import ModelError
from atline_shared.model import DEFAULT_OPS, Model
from atline_shared.modelfile import MAGIC, decode, verified_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import BinaryIO

    from atline_shared.header import Header
    from atline_shared.hints import Ops


def _model(header: "Header", digest: str, ops: "Ops") -> Model:
    if header["kind"] == "counts":
        # A board holds only the module that its model needs.
        if "line" in header["counts"]:
            from atline_shared.line import LineModel

            return LineModel(header, digest, ops)
        from atline_shared.counts import CountModel

        return CountModel(header, digest, ops)
    return Model(header, digest, ops)


def _proven(file: "BinaryIO", ops: "Ops") -> Model:
    digest, model = verified_digest(file), None
    try:
        if sys.implementation.name != "micropython":
            from atline_shared.checking import checked_model

            model = checked_model(file, digest, _model)
        if model is None or ops is not DEFAULT_OPS:  # The check works on numpy's arrays alone.
            model = _model(decode(file, ops), digest, ops)
        model.self_test()
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(
            f"the header is malformed ({error}); remake it, or upgrade atline"
        ) from None
    return model


def read_model(content: bytes, ops: "Ops" = DEFAULT_OPS) -> Model:
    """A model from the bytes of its file, checked and self-tested."""
    return _proven(io.BytesIO(content), ops)


def load_model(path: "str | bytes | PathLike[str]", ops: "Ops" = DEFAULT_OPS) -> Model:
    """Open an .atl file, or raise ModelError with the reason why it cannot be trusted."""
    if not (isinstance(path, (str, bytes)) or hasattr(path, "__fspath__")):
        raise ModelError(f"a model is opened by its path, not by a {type(path).__name__}")
    if isinstance(path, bytes) and path.startswith(MAGIC):
        return read_model(path, ops)
    try:
        with open(path, "rb") as file:
            return _proven(file, ops)
    except OSError as error:
        cause = getattr(error, "strerror", error)
        raise ModelError(f"{path!s}: cannot open the model: {cause}") from None
    except ModelError as error:
        raise ModelError(f"{path!s}: {error}") from None
