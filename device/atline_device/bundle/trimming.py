"""Cutting from the source what would take a board's memory, and never run there.

That is the imports for annotations, all of an option but its default, and then our functions
that nothing names. The text is cut in place, as MicroPython cannot read all that ast.unparse gives.
"""

import ast
from collections.abc import Collection
from itertools import accumulate

OURS = ("atline_device", "atline_shared")


def trimmed(sources: dict[str, bytes]) -> dict[str, bytes]:
    """Each module's source, by its name."""
    nodes = [node for source in sources.values() for node in ast.walk(ast.parse(source))]
    named = {"main"} | {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
    less = {name: _cut(source, named, name.startswith(OURS)) for name, source in sources.items()}
    return less if less == sources else trimmed(less)


def _cut(source: bytes, named: Collection[str], ours: bool) -> bytes:
    starts, cuts = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))], []
    waiting: list[ast.AST] = [ast.parse(source)]
    while waiting:
        match node := waiting.pop():
            case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
                kept = "pass"
            case ast.Call(func=ast.Name("option"), args=[default, *_]):
                kept = ast.unparse(default)
            case ast.FunctionDef(name, decorator_list=[]) if ours and not (
                name in named or "__" in name
            ):
                kept = "pass"
            case ast.ImportFrom(module, aliases, level=0) if str(module).startswith(OURS):
                used = [
                    ast.unparse(each) for each in aliases if (each.asname or each.name) in named
                ]
                kept = f"from {module} import {', '.join(used)}" if used else "pass"
            case _:
                waiting += ast.iter_child_nodes(node)
                continue
        end = starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        cuts.append((starts[node.lineno] + node.col_offset, end, kept.encode()))
    for start, end, replacement in sorted(cuts, reverse=True):
        source = source[:start] + replacement + source[end:]
    return source
