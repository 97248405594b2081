"""Decoding the .atl file. docs/model-file.md describes it, and `atline.modelfile` writes it."""

import binascii
import hashlib
import json
import struct

from atline_shared.errors import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    from atline_shared.hints import Array, Ops

# The line endings and the high bit reveal a copy that was made in text mode.
MAGIC = b"\x89ATL\r\n\x1a\n"
VERSION = 2
PREAMBLE = "<8sIII"  # magic, format version, bytes of header, bytes of arrays
PREAMBLE_BYTES = struct.calcsize(PREAMBLE)
DIGEST_BYTES = 32
PIECE_BYTES = 2048  # hashed at a time; small enough for a board's heap
MOST_BYTES = 256 * 1024 * 1024  # A judgement: far beyond what any fit needs.


def file_size(preamble: bytes) -> int:
    """The length in bytes that a file with this preamble must have."""
    if not preamble or preamble[: len(MAGIC)] != MAGIC[: len(preamble)]:
        raise ModelError("this is not an atline model; give an .atl file that atline wrote")
    if len(preamble) < PREAMBLE_BYTES:
        raise ModelError("the file is cut short; copy it again")
    _, version, header_bytes, array_bytes = struct.unpack_from(PREAMBLE, preamble)
    if version > VERSION:
        raise ModelError(
            f"the file has format {version}, newer than this atline's {VERSION}; upgrade atline"
        )
    size: int = PREAMBLE_BYTES + header_bytes + array_bytes + DIGEST_BYTES
    if size > MOST_BYTES:
        raise ModelError("the file is damaged, or past the limit of 256 MB; copy it again")
    return size


def verified_digest(file: "BinaryIO") -> str:
    """The SHA-256 that identifies the model. It is taken in pieces, which a board can hold."""
    preamble = file.read(PREAMBLE_BYTES)
    size, running = file_size(preamble), hashlib.sha256(preamble)
    left = size - PREAMBLE_BYTES - DIGEST_BYTES
    while left and (piece := file.read(min(left, PIECE_BYTES))):
        running.update(piece)
        left -= len(piece)
    digest: bytes = running.digest()
    stated = file.read(DIGEST_BYTES + 1)  # Nothing may follow it.
    if len(stated) < DIGEST_BYTES:
        raise ModelError(f"the file is cut short, {file.tell()} bytes of {size}; copy it again")
    if stated != digest:
        raise ModelError("the file is damaged, as its checksum is wrong; copy it again")
    return binascii.hexlify(digest).decode()


def parse(file: "BinaryIO") -> "Any":
    """The header as plain JSON. The arrays are next in the file."""
    file.seek(0)
    return json.loads(file.read(struct.unpack(PREAMBLE, file.read(PREAMBLE_BYTES))[2]))


def with_arrays(node: "Any", arrays: "list[Array]") -> "Any":
    """Put arrays where the header refers to them, in place, as a board has little memory."""
    if isinstance(node, dict) and isinstance(node.get("$array"), int):
        return arrays[node["$array"]]
    if isinstance(node, (dict, list)):
        for key in node if isinstance(node, dict) else range(len(node)):
            node[key] = with_arrays(node[key], arrays)
    return node


def decode(file: "BinaryIO", ops: "Ops") -> "Any":
    """The header with its arrays in place, as parsed JSON that nothing has checked."""
    plain = parse(file)
    arrays = [ops.unpack(file, typecode, shape) for typecode, shape in plain.pop("arrays")]
    return with_arrays(plain, arrays)
