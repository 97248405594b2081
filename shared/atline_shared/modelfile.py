"""Decoding the .atl file. docs/model-file.md describes it; `atline.export` writes it."""

import binascii
import hashlib
import json
import struct

from atline_shared.errors import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    from atline_shared.hints import Array, Ops, Part

# The line endings and the high bit reveal a copy that was made in text mode.
MAGIC = b"\x89ATL\r\n\x1a\n"
VERSION = 1
PREAMBLE = "<8sIII"  # magic, format version, bytes of header, bytes of arrays
PREAMBLE_BYTES = struct.calcsize(PREAMBLE)
DIGEST_BYTES = 32
PIECE_BYTES = 2048
MOST_BYTES = 256 * 1024 * 1024


def file_size(preamble: bytes) -> int:
    """How long the file that starts so must be."""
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


def _verified_digest(file: "BinaryIO") -> bytes:
    """The file is hashed a little at a time, as a board cannot hold it beside its arrays."""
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
    return digest


def decode(file: "BinaryIO", ops: "Ops") -> "tuple[Part, str]":
    """The header with its arrays in place, and the SHA-256 that identifies the model."""
    digest = _verified_digest(file)
    file.seek(0)
    header = json.loads(file.read(struct.unpack(PREAMBLE, file.read(PREAMBLE_BYTES))[2]))
    arrays = [ops.unpack(file, typecode, shape) for typecode, shape in header.pop("arrays")]
    return _resolve(header, arrays), binascii.hexlify(digest).decode()


def _resolve(node: "Any", arrays: "list[Array]") -> "Any":
    """Put arrays where the header refers to them, in place, as a board has little memory."""
    if isinstance(node, dict):
        if isinstance(node.get("$array"), int):
            return arrays[node["$array"]]
        for key in node:
            node[key] = _resolve(node[key], arrays)
    elif isinstance(node, list):
        for place, item in enumerate(node):
            node[place] = _resolve(item, arrays)
    return node
