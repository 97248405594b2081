"""`atline-device bundle`: the folder that makes a MicroPython board an analyser."""

import json
import math
import shutil
import tempfile
from pathlib import Path

from atline_device.bundle.board import Board
from atline_device.bundle.code import modules_for, write_code
from atline_device.bundle.footprint import heap_needed
from atline_device.bundle.trimming import OURS
from atline_device.core import basis
from atline_device.core.cycle import Cycle
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import AtlineError, Model, load_model

MOST_CHANNELS = 128  # The estimate of memory was not tried beyond that.
MAIN = """\
import gc

# Collecting often while loading packs what stays together, and leaves the rest in one piece.
gc.threshold(1024)

from atline_device.board.run import main

main()
"""


def _check_model(model: Model, path: Path) -> None:
    if len(model.channels) > MOST_CHANNELS:
        raise AtlineError(
            f"{path}: a board takes up to {MOST_CHANNELS} channels, and this model has "
            f"{len(model.channels)}. Calibrate on filters or a narrower range, or run it on a Pi."
        )
    if model.header["bits_needed"] > 32:
        raise AtlineError(
            f"{path}: the board's 32-bit floats would move this model's results by over 1% of its "
            "error. Calibrate with the instrument's --noise, fewer components, or more widely "
            "spaced channels; or run it on a Pi."
        )


def _check_room(code_bytes: int, model_file: bytes | None, board: Board) -> int:
    """The memory that is needed, in kB."""
    heap_kb = math.ceil(heap_needed(code_bytes, model_file) / 1024)
    if heap_kb > board.heap_kb:
        raise AtlineError(
            f"this needs about {heap_kb} kB of memory, and the board has {board.heap_kb}. "
            "Fit fewer channels, constituents or classes, or with a simpler --method; "
            "or, for a larger board, give --heap-kb."
        )
    # Each small file takes a block of 4 kB, which about triples the code.
    flash_kb = math.ceil((3 * code_bytes + len(model_file or b"")) / 1024) + board.log_kb
    if flash_kb > board.flash_kb:
        raise AtlineError(
            f"this needs about {flash_kb} kB of flash, and the board has {board.flash_kb}. "
            "Lower --log-kb, use a smaller model, or, for a larger board, give --flash-kb."
        )
    return heap_kb


def _deliver(draft: Path, output: Path) -> None:
    """Replace an earlier bundle, and nothing else."""
    try:
        earlier = (output / "atline_device" / "board" / "run.mpy").exists()
        if output.exists() and any(output.iterdir()) and not earlier:
            raise AtlineError(f"{output} holds other files. Give an empty or new folder.")
        for package in OURS if earlier else ():
            shutil.rmtree(output / package, ignore_errors=True)
        (output / "model.atl").unlink(missing_ok=True)
        shutil.copytree(draft, output, dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        raise AtlineError(
            f"{output}: cannot write the bundle ({error.strerror or error})."
        ) from None


def write(output: Path, settings: Settings, path: Path | None, baud: int, board: Board) -> int:
    """Write the bundle for a model, or for none. Returns the memory that it needs, in kB."""
    model = load_model(path) if path else None
    # The cycle refuses a model that does not suit the instrument.
    cycle = Cycle(settings, Product(settings, model) if model else None)
    if path and model and cycle.analysis.product:
        _check_model(model, path)
        basis.vet(settings, cycle.analysis.product, [model.product])
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary) / "bundle"
        code_bytes = write_code(modules_for(cycle, model), draft)
        needed_kb = _check_room(code_bytes, path.read_bytes() if path else None, board)
        if path:
            shutil.copyfile(path, draft / "model.atl")
        content = {
            "settings": settings.chosen,
            "board": vars(board),
            "baud": baud,
            "model": bool(model),
        }
        (draft / "settings.json").write_text(
            json.dumps(content, indent=1, ensure_ascii=False), "utf-8"
        )
        (draft / "main.py").write_text(MAIN)
        _deliver(draft, output)
    return needed_kb
