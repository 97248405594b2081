"""Finding and compiling the modules that a board needs."""

import ast
import sys
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path
from subprocess import PIPE, STDOUT

from atline_device.bundle.trimming import trimmed
from atline_device.core.cycle import Cycle
from atline_device.core.drivers import BUILT_IN
from atline_shared import AtlineError, Model

# Every MicroPython board has these of the standard library's modules.
ON_BOARD = {
    "array", "binascii", "collections", "errno", "gc", "hashlib", "heapq", "io", "json", "machine",
    "math", "micropython", "os", "random", "re", "struct", "sys", "time",
}  # fmt: skip


def _source(module: str, importer: str = "the driver") -> Path:
    spec = None if module.partition(".")[0] in sys.stdlib_module_names else find_spec(module)
    if not (spec and spec.origin and spec.origin.endswith(".py")):
        raise AtlineError(f"{importer} imports {module}, which a board cannot have. Do without it.")
    if module in ("main", "boot"):
        raise AtlineError(f"a board starts from its own {module}.py. Give yours another name.")
    return Path(spec.origin)


def _imports(statements: list[ast.stmt], package: str) -> Iterator[str]:
    """The modules that these always import. Those for types, or within functions, do not count."""
    for statement in statements:
        if isinstance(statement, ast.Try) and statement.handlers:
            yield from _imports(statement.handlers[0].body, package)  # A board takes the fallback.
        elif isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield (
                module := resolve_name("." * statement.level + (statement.module or ""), package)
            )
            if module not in ON_BOARD and _source(module).stem == "__init__":
                inside = (f"{module}.{alias.name}" for alias in statement.names)
                yield from filter(find_spec, inside)


def modules_for(cycle: Cycle, model: Model | None) -> list[str]:
    """The portable modules that this instrument and model need, and no others."""
    analysis = cycle.analysis
    parts = [cycle.driver, analysis, model, model and model.classifier]
    parts += [getattr(analysis, "references", None)]
    waiting = ["atline_device.board.run", *(type(part).__module__ for part in parts if part)]
    waiting += (
        []
        if cycle.settings.instrument in BUILT_IN
        else [cycle.settings.instrument.partition(":")[0]]
    )
    waiting += ["atline_device.core.basis"] * (cycle.settings.moisture_basis is not None)
    needed: set[str] = set()
    while waiting:
        module = waiting.pop()
        if module and module not in needed | ON_BOARD:
            needed.add(module)
            source, parent = _source(module), module.rpartition(".")[0]
            package = module if source.stem == "__init__" else parent
            for imported in _imports(ast.parse(source.read_bytes()).body, package):
                if imported not in ON_BOARD:
                    _source(imported, module)  # A refusal can then say who wanted it.
                    waiting.append(imported)
            waiting.append(parent)
    return sorted(needed)


def write_code(modules: list[str], folder: Path) -> int:
    """Write the modules' bytecode, and give its size."""
    try:
        import mpy_cross
    except ImportError:
        advice = "pip install 'mpy-cross>=1.24.1'"
        raise AtlineError(f"bundle needs MicroPython's compiler: {advice}") from None
    for module, text in trimmed({each: _source(each).read_bytes() for each in modules}).items():
        name = Path(*module.split("."), "__init__" if _source(module).stem == "__init__" else "")
        target = folder / name.with_suffix(".mpy")
        target.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-O3", "-s", name.name, "-o", str(target), "-"]
        process = mpy_cross.run(*flags, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
        complaint = process.communicate(text)[0].decode(errors="replace")
        if process.returncode:
            raise AtlineError(f"mpy-cross cannot compile {_source(module)}: {complaint.strip()}")
    return sum(path.stat().st_size for path in folder.rglob("*.mpy"))
