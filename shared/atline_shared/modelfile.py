"""Decoding the .atl file. docs/model-file.md describes it; `atline.export` writes it."""

import binascii
import hashlib
import json
import struct

from atline_shared.errors import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_shared.hints import Array, Ops, Part

# The line endings and the high bit reveal a copy that was made in text mode.
MAGIC = b"\x89ATL\r\n\x1a\n"
VERSION = 1
PREAMBLE = "<8sIII"  # magic, format version, bytes of header, bytes of arrays
PREAMBLE_BYTES = struct.calcsize(PREAMBLE)
DIGEST_BYTES = 32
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


def decode(content: bytes, ops: "Ops") -> "tuple[Part, str]":
    """The header with its arrays in place, and the SHA-256 that identifies the model."""
    size = file_size(content[:PREAMBLE_BYTES])
    if len(content) < size:
        raise ModelError(f"the file is cut short, {len(content)} bytes of {size}; copy it again")
    body = memoryview(content)[:-DIGEST_BYTES]
    digest = hashlib.sha256(body).digest()
    if digest != content[-DIGEST_BYTES:]:
        raise ModelError("the file is damaged, as its checksum is wrong; copy it again")

    start = PREAMBLE_BYTES + struct.unpack_from(PREAMBLE, content)[2]
    header = json.loads(content[PREAMBLE_BYTES:start])
    arrays = []
    for typecode, shape in header.pop("arrays"):
        end = start + struct.calcsize(typecode) * shape[0] * (shape[1] if len(shape) > 1 else 1)
        arrays.append(ops.unpack(body[start:end], typecode, shape))
        start = end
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
