"""Keeping users' text as text in the CSV files that we write."""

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
