"""`atline-device bundle`: the folder that makes a MicroPython board an analyser."""

import argparse
import ast
import json
import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from atline_device.core.cycle import Cycle
from atline_device.core.instruments import INSTRUMENTS, is_counter
from atline_device.core.settings import Settings
from atline_device.display import printable
from atline_device.footprint import heap_needed
from atline_device.link import bauds
from atline_device.options import number_from
from atline_shared import AtlineError, Model, load_model

MOST_CHANNELS = 128  # The estimate of memory was not tried beyond that.
PACKAGES = ("atline_device", "atline_shared")
MAIN = """\
import gc

# Collecting often while loading packs what stays together, and leaves the rest in one piece.
gc.threshold(1024)

from atline_device.board.run import main

main()
"""
# Each key of the [bundle] table: its default, which suits a Raspberry Pi Pico, and its range.
BOARD = {
    "heap_kb": (192, 64, 32_768),
    "flash_kb": (800, 64, 1_000_000),
    "log_kb": (256, 8, 1_000_000),
    "hold_s": (10, 1, 86_400),
    "uart": (0, 0, 9),
    **{
        f"{name}_pin": (pin, 0, 99)
        for name, pin in {
            "tx": 0, "rx": 1, "measure": 10, "dark": 11, "white": 12, "acknowledge": 13,
            "pass": 16, "warn": 17, "fail": 18,
        }.items()
    },
}  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    group = parser.add_argument_group("the board; these can stand under [bundle] too")
    for name, (default, _, _) in BOARD.items():
        group.add_argument("--" + name.replace("_", "-"), metavar="N", help=f"default {default}")


def _board(arguments: argparse.Namespace, config: dict[str, Any]) -> dict[str, int]:
    given = {key.lower().replace("-", "_"): value for key, value in config.items()}
    for key in given.keys() - BOARD:
        raise AtlineError(f"[bundle] has no option {key!r}. It has {', '.join(BOARD)}.")
    board = {}
    for name, (default, low, high) in BOARD.items():
        flag = getattr(arguments, name)
        value = given.get(name, default) if flag is None else flag
        try:
            board[name] = number_from(low, high, whole=True)(value)
        except ValueError as error:
            raise AtlineError(f"{name} is {value!r}: {error}.") from None
    pins = [pin for name, pin in board.items() if name.endswith("_pin")]
    for pin in {pin for pin in pins if pins.count(pin) > 1}:
        raise AtlineError(f"pin {pin} has two uses. Give each its own.")
    return board


def _source(module: str) -> Path:
    spec = find_spec(module)
    assert spec is not None
    return Path(str(spec.origin))


def _imports(statements: list[ast.stmt]) -> Iterator[str]:
    """The modules that these always import. Those for types, or within functions, do not count."""
    for statement in statements:
        if isinstance(statement, ast.Try):  # A board takes the fallback, having no numpy.
            yield from _imports(statement.handlers[0].body)
        elif isinstance(statement, ast.ImportFrom) and str(statement.module).startswith(PACKAGES):
            module = str(statement.module)
            yield module
            folder = _source(module).parent
            if _source(module).stem == "__init__":
                yield from (
                    f"{module}.{alias.name}"
                    for alias in statement.names
                    if (folder / f"{alias.name}.py").exists()
                )


def modules_for(settings: Settings, model: Model | None) -> list[str]:
    """The portable modules that this instrument and model need, and no others."""
    waiting = [
        "atline_device.board.run",
        f"atline_device.core.{INSTRUMENTS[settings.instrument][0]}",
        f"atline_device.core.{'counting' if is_counter(settings) else 'photometry'}",
    ]
    if model:
        waiting += [type(part).__module__ for part in (model, model.classifier) if part]
    needed: set[str] = set()
    while waiting:
        module = waiting.pop()
        if module and module not in needed:
            needed.add(module)
            waiting += [
                module.rpartition(".")[0],
                *_imports(ast.parse(_source(module).read_bytes()).body),
            ]
    return sorted(needed)


def _compile(module: str, folder: Path) -> int:
    """Write a module's bytecode, and give its size."""
    try:
        import mpy_cross
    except ImportError:
        raise AtlineError("bundle needs MicroPython's compiler: pip install mpy-cross") from None
    source = _source(module)
    name = (
        Path(*module.split("."), "__init__")
        if source.stem == "__init__"
        else Path(*module.split("."))
    )
    target = folder / name.with_suffix(".mpy")
    target.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-O3", "-s", name.name, "-o", str(target), str(source)]
    process = mpy_cross.run(*flags, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    complaint = process.communicate()[0]
    if process.returncode:
        raise AtlineError(f"mpy-cross cannot compile {source}: {complaint.strip()}")
    return target.stat().st_size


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


def _check_room(code_bytes: int, model_file: bytes | None, board: dict[str, int]) -> int:
    """The memory that is needed, in kB."""
    heap_kb = math.ceil(heap_needed(code_bytes, model_file) / 1024)
    if heap_kb > board["heap_kb"]:
        raise AtlineError(
            f"this needs about {heap_kb} kB of memory, and the board has {board['heap_kb']}. "
            "Calibrate on fewer channels or constituents, or with --method pls and --gate simca; "
            "or, for a larger board, give --heap-kb."
        )
    # Each small file takes a block of 4 kB, which about triples the code.
    flash_kb = math.ceil((3 * code_bytes + len(model_file or b"")) / 1024) + board["log_kb"]
    if flash_kb > board["flash_kb"]:
        raise AtlineError(
            f"this needs about {flash_kb} kB of flash, and the board has {board['flash_kb']}. "
            "Lower --log-kb, use a smaller model, or, for a larger board, give --flash-kb."
        )
    return heap_kb


def _deliver(draft: Path, output: Path) -> None:
    """Replace an earlier bundle, and nothing else."""
    try:
        earlier = (output / "atline_device" / "board" / "run.mpy").exists()
        if output.exists() and any(output.iterdir()) and not earlier:
            raise AtlineError(f"{output} holds other files. Give an empty or new folder.")
        for package in PACKAGES if earlier else ():
            shutil.rmtree(output / package, ignore_errors=True)
        (output / "model.atl").unlink(missing_ok=True)
        shutil.copytree(draft, output, dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        raise AtlineError(
            f"{output}: cannot write the bundle ({error.strerror or error})."
        ) from None


def run(arguments: argparse.Namespace, config: dict[str, Any]) -> int:
    settings, path, board = arguments.settings, arguments.model, _board(arguments, config)
    model = load_model(path) if path else None
    chosen = dict(vars(settings))
    Cycle(settings, model)  # It refuses a model that does not suit the instrument.
    if model:
        _check_model(model, path)
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary) / "bundle"
        code_bytes = sum(_compile(module, draft) for module in modules_for(settings, model))
        needed_kb = _check_room(code_bytes, path.read_bytes() if path else None, board)
        if path:
            shutil.copyfile(path, draft / "model.atl")
        rates = bauds(settings.instrument, arguments.baud)
        content = {"settings": chosen, "board": board, "bauds": rates, "model": bool(model)}
        (draft / "settings.json").write_text(
            json.dumps(content, indent=1, ensure_ascii=False), "utf-8"
        )
        (draft / "main.py").write_text(MAIN)
        _deliver(draft, arguments.output)

    if arguments.options.get("json"):
        print(json.dumps({"folder": str(arguments.output), "heap_needed_kb": needed_kb, **board}))
        return 0
    print(f"It fits: about {needed_kb} of {board['heap_kb']} kB of memory; 32-bit floats will do.")
    if settings.trigger == "continuous" and settings.interval < 10:
        print("Each result wears the flash a little: consider --interval or --trigger command.")
    print(printable(f"Wrote {arguments.output}. From within it, run: mpremote cp -r . : + reset"))
    return 0
