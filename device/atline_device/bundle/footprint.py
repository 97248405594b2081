"""How much of a MicroPython heap an analyser needs.

The factors bound the smallest heaps in which a range of bundles ran on the 64-bit unix port. With
32-bit words and floats, as a board has, five bundles ran in 61 to 67% of that.
"""

import json
import struct

from atline_shared.modelfile import PREAMBLE, PREAMBLE_BYTES

ON_A_BOARD = 0.85  # of the unix port's need, which leaves room for what its firmware adds
FEW_CHANNELS = 18  # assumed where no model says


def heap_needed(code_bytes: int, model_file: bytes | None) -> int:
    """Matrices stay on flash, so what counts is how many arrays there are, and how long."""
    code = 15_000 + 2.75 * code_bytes
    if model_file is None:
        return round(ON_A_BOARD * (code + 350 * FEW_CHANNELS))
    header_bytes = struct.unpack_from(PREAMBLE, model_file)[2]
    header = json.loads(model_file[PREAMBLE_BYTES : PREAMBLE_BYTES + header_bytes])
    arrays, channels = len(header["arrays"]), len(header["channels"])
    del header["arrays"][header["fingerprints"]["$array"]]  # A board skips them.
    longest = max(shape[0] for _, shape in header["arrays"])
    scoring: float = 800 * arrays + (350 + 8 * arrays) * channels + 30 * longest
    # The whole header is held only while loading, before a third of the code has been.
    loading: float = 8 * header_bytes - code / 3
    return round(ON_A_BOARD * (code + max(scoring, loading)))
