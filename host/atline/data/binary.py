"""Galactic SPC and Bruker OPUS files, through the libraries that know them."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from atline.data.spectrum import Spectrum
from atline_shared import AtlineError

OPUS_MAGIC = b"\x0a\x0a\xfe\xfe"
# Finished spectra first, and the sample's single beam last. Never the reference, or a phase.
_OPUS_BLOCKS = ("a", "r", "t", "logr", "km", "atr", "ra", "pas", "e", "sm")
_OPUS_UNITS = {"WN": "cm-1", "MI": "um"}
_SPC_VERSIONS = {0x4B: "", 0x4C: "the big-endian form", 0x4D: "the old form (version 0x4D)"}
_SPC_UNITS = {1: "cm-1", 2: "um", 3: "nm", 13: "cm-1"}
_SPC_QUANTITIES = {
    2: "absorbance",
    3: "kubelka-munk",
    10: "absorbance",
    128: "transmittance",
    129: "reflectance",
}
_SPC_X_TYPE, _SPC_Y_TYPE, _SPC_LOG = 28, 29, slice(248, 252)  # places in the header


def is_spc(content: bytes) -> bool:
    return b"\0" in content[2:32] and content[1] in _SPC_VERSIONS


def _damaged(source: str, kind: str) -> AtlineError:
    return AtlineError(
        f"{source}: this {kind} file is damaged or cut short. Copy it again, or export it as text."
    )


def read_spc(content: bytes, source: str) -> list[Spectrum]:
    if form := _SPC_VERSIONS[content[1]]:
        raise AtlineError(
            f"{source}: this is {form} of Galactic SPC, which is not supported. Save it again in "
            "the new SPC format, or as text."
        )
    import logging

    from spc_io import SPC
    from spc_io.low_level.spc_raw import SpcRaw

    # The library stumbles over some log blocks, which we do not need, and says so on stderr.
    logging.getLogger("spc_io").setLevel(logging.ERROR)
    without_log = bytearray(content)
    without_log[_SPC_LOG] = bytes(4)
    try:
        raw = SpcRaw.from_bytes_io(io.BytesIO(without_log))
        if not raw.main_header.ftflgs.TMULTI:  # A lone spectrum is scaled by the file's exponent.
            raw.subs[0].header.subexp = raw.main_header.fexp
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            pairs = [(sub.xarray, sub.yarray) for sub in SPC.from_spc_raw(raw)]
    except Exception:  # It raises whatever its parsing runs into.
        raise _damaged(source, "SPC") from None
    unit = _SPC_UNITS.get(content[_SPC_X_TYPE], "")
    quantity = _SPC_QUANTITIES.get(content[_SPC_Y_TYPE], "")
    # An axis in 32-bit floats means the shortest decimals that round to it.
    return [Spectrum(x.astype(str) if x.itemsize == 4 else x, y, unit, quantity) for x, y in pairs]


def read_opus(content: bytes, source: str) -> list[Spectrum]:
    from tempfile import TemporaryDirectory

    from brukeropus import OPUSFile

    try:
        with (
            TemporaryDirectory() as folder,
            redirect_stdout(io.StringIO()),
            np.errstate(all="ignore"),
        ):
            copy = Path(folder, "opus")  # The library reads only from a disk.
            copy.write_bytes(content)
            file = OPUSFile(copy)
        whole = all(entry["start"] + entry["size"] <= len(content) for entry in file.directory.toc)
        blocks = [getattr(file, key) for key in _OPUS_BLOCKS if key in file.all_data_keys][:1]
        spectra = [
            Spectrum(block.x, y, _OPUS_UNITS.get(block.params.dxu, ""), block.label.lower())
            for block in blocks
            for y in np.atleast_2d(block.y)
        ]
    except Exception:  # It raises whatever its parsing runs into.
        whole = False
    if not whole:  # Else a cut could leave the single beam to pass for the spectrum.
        raise _damaged(source, "OPUS")
    return spectra
