"""Class names as people type them."""

from collections.abc import Iterable, Sequence

from atline.data import Table, names

CLASS_COLUMN = "class"


def respelled(cells: Iterable[str], known: Sequence[str] = ()) -> list[str]:
    """One spelling for names that differ only in case or spacing: the known one, else the first."""
    spellings = {names.folded(name): name for name in known}
    return [spellings.setdefault(names.folded(cell), cell.strip()) for cell in cells]


def labels_in(table: Table, column: str = CLASS_COLUMN, known: Sequence[str] = ()) -> list[str]:
    """Each row's class, which is empty if the table does not say."""
    return respelled(table.column(column), known) if table.has(column) else [""] * len(table)


def classes_in(table: Table) -> list[str]:
    return sorted(set(labels_in(table)) - {""})
