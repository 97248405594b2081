"""Writing the .atl file, with the proof that it scores the same wherever it is loaded."""

import hashlib
import io
import json
import struct
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, cast

import numpy as np

from atline.data import Table
from atline.modelfile.fingerprints import fingerprints, own_spectra
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Floats, Mask
from atline.preparation.training import settings_of
from atline.support.files import FilePath
from atline.support.outputs import replace_file
from atline_shared import Model
from atline_shared.batch import measure_rows
from atline_shared.header import About, Header, Kind
from atline_shared.loading import read_model
from atline_shared.modelfile import MAGIC, PREAMBLE, VERSION, decode
from atline_shared.ops_numpy import NumpyOps

EXAMPLES = 3  # in the self-test; a judgement, as a board replays them at every start
MOST_REPLAYED = 1000  # spectra that decide whether 32 bits are enough; a judgement
VALUE_TOLERANCE = 0.01  # of a constituent's error, by which a self-test may be off; a judgement


@dataclass(frozen=True)
class ModelFile:
    """The bytes of an .atl file, and the model that they load as."""

    content: bytes
    model: Model

    def save(self, path: FilePath) -> None:
        replace_file(path, self.content)


def encode(header: Header) -> bytes:
    """A header with numpy arrays in it, as the bytes of a file. Equal arrays are stored once."""
    stored: dict[tuple[str, tuple[int, ...], bytes], int] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        typecode = "i" if value.dtype.kind == "i" else value.dtype.char
        key = (typecode, value.shape, value.astype("<" + typecode).tobytes())
        return {"$array": stored.setdefault(key, len(stored))}

    plain = json.loads(json.dumps(header, default=refer, sort_keys=True))
    plain["arrays"] = [[typecode, shape] for typecode, shape, _ in stored]
    # As UTF-8: MicroPython does not pair up the escapes that JSON uses for rare characters.
    text = json.dumps(plain, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
    described, arrays = text.encode(errors="replace"), b"".join(data for _, _, data in stored)
    body = struct.pack(PREAMBLE, MAGIC, VERSION, len(described), len(arrays)) + described + arrays
    return body + hashlib.sha256(body).digest()


def trained_on(model: Model, readings: Floats) -> Mask:
    """Which readings are among those that the model was made from."""
    return own_spectra(model, readings)[0] >= 0


def header_for(table: Table, kind: Kind, product: str | None, about: About) -> Header:
    """What every model says about its product and channels. The caller adds the parts."""
    return {
        "kind": kind,
        "product": product or PurePath(table.source).stem,
        "channels": cast("list[float] | list[str]", list(table.channels)),
        "unit": table.unit,
        "tolerance": table.channel_tolerance,
        "discrete": table.discrete,
        "settings": settings_of(table),
        "about": about,
        "fingerprints": fingerprints(np.nan_to_num(table.readings)),  # A log may open with a gap.
        "constituents": [],
        "gate": None,
        "bits_needed": 32,
        "examples": [],
    }


def draft(header: Header, bits: int = 64) -> Model:
    """The model that a header describes, as it would be loaded, but with no self-test yet."""
    ops = NumpyOps(bits)
    return Model(decode(io.BytesIO(encode(header)), ops), "", ops)


def seal(header: Header) -> ModelFile:
    content = encode(header)
    return ModelFile(content, read_model(content))


def export(header: Header, readings: Floats) -> ModelFile:
    """Replay `readings` in 64 and 32 bits, and seal a few into the file as its self-test."""
    readings = readings[evenly_spaced(len(readings), MOST_REPLAYED)]
    wide = draft(header)
    exact = measure_rows(wide, readings)
    rounded = measure_rows(draft(header, 32), readings)
    # Half the tolerance, because a board adds in a plain loop, which rounds more than numpy does.
    enough = np.all(np.abs(rounded - exact) <= np.array(wide.tolerances) / 2)
    header["bits_needed"] = 32 if enough else 64
    header["examples"] = [
        {"reading": readings[row], "numbers": exact[row]}
        for row in evenly_spaced(len(readings), EXAMPLES)
    ]
    return seal(header)
