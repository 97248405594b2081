"""Opening a model file, which must prove itself before it is used."""

from atline_shared.errors import ModelError
from atline_shared.model import DEFAULT_OPS, Model
from atline_shared.modelfile import PREAMBLE_BYTES, decode, file_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from atline_shared.hints import Ops


def read_model(content: bytes, ops: "Ops" = DEFAULT_OPS) -> Model:
    """A model from the bytes of its file, checked and self-tested."""
    try:
        header, digest = decode(content, ops)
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


def load_model(path: "str | PathLike[str]", ops: "Ops" = DEFAULT_OPS) -> Model:
    """Open an .atl file, or raise ModelError with the reason why it cannot be trusted."""
    try:
        with open(path, "rb") as file:
            preamble = file.read(PREAMBLE_BYTES)
            # One byte more than it should have, so that anything appended breaks the checksum.
            content = preamble + file.read(file_size(preamble) - PREAMBLE_BYTES + 1)
        return read_model(content, ops)
    except OSError as error:
        cause = getattr(error, "strerror", error)
        raise ModelError(f"{path}: cannot open the model: {cause}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
