"""Keeping users' text as text in the CSV files that we write, and in a terminal."""

import sys

# A spreadsheet runs a cell that starts with one of these. The apostrophe is our own mark.
_ACTIVE = "=+-@\t\r'"


def _is_number(text: str) -> bool:
    return text[1:].replace(".", "", 1).isdigit() and text[0] in "+-"


def spreadsheet_cell(text: str) -> str:
    """Mark text that a spreadsheet would take for a formula."""
    return "'" + text if text and text[0] in _ACTIVE and not _is_number(text) else text


def cell_text(cell: str) -> str:
    """Undo `spreadsheet_cell`."""
    return cell[1:] if len(cell) > 1 and cell[0] == "'" and cell[1] in _ACTIVE else cell


def printable(text: str) -> str:
    """Text in which nothing can move the cursor or pass for a line of its own."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def sentence(text: str) -> str:
    return printable(text[:1].upper() + text[1:].rstrip(".") + ".")


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
