"""Taking a printed line apart by a pattern such as `ID {sample} LOG {values}`."""

import re

from atline_device.core.driver import InstrumentError

FIELDS = ("values", "sample", "seconds", "skip")

_NUMBER = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?$")


def _squeezed(text: str) -> str:
    """Printers pad their columns, so any run of blanks is one."""
    return " ".join(text.split())


class Pattern:
    """Fields ahead of {values} are found from the left, and those behind it from the right."""

    def __init__(self, pattern: str, decimal: str) -> None:
        self._decimal = decimal
        pieces = _squeezed(pattern).replace("{counts}", "{values}").split("{")
        self.names: list[str] = []
        self._texts = [pieces[0]]  # The fixed text before, between and after the fields.
        for piece in pieces[1:]:
            name, _, text = piece.partition("}")
            self.names.append(name if "}" in piece else "")
            self._texts.append(text)
        known = all(name in FIELDS for name in self.names)
        if not known or self.names.count("values") != 1 or "" in self._texts[1:-1]:
            raise InstrumentError(
                "the pattern needs {values} once, may hold {sample}, {seconds} and {skip}, "
                + "and needs some text between any two. Change --pattern."
            )

    def fields(self, line: str) -> "dict[str, str]":
        """Raises ValueError if the line does not fit."""
        line, first, last = _squeezed(line), self._texts[0], self._texts[-1]
        if not (line.startswith(first) and line[len(first) :].endswith(last)):
            raise ValueError("it does not fit the pattern")
        line, found = line[len(first) : len(line) - len(last)], {}
        middle = self.names.index("values")
        for at in range(middle):
            found[self.names[at]], _, line = line.partition(self._texts[at + 1])
        for at in range(len(self.names) - 1, middle, -1):
            line, _, found[self.names[at]] = line.rpartition(self._texts[at])
        found["values"] = line
        return found

    def numbers(self, text: str, wanted: int) -> "list[float]":
        """Raises ValueError unless the text holds just that many numbers."""
        if self._decimal == "," and "." in text:
            raise ValueError("it has a point, and the decimal mark is a comma")
        cells = text.replace(",", "." if self._decimal == "," else ";").strip(" ;").split(";")
        words = [word for cell in cells for word in cell.split() or [""]]
        if not all(len(word) < 30 and _NUMBER.match(word) for word in words):
            raise ValueError("it has something other than a number where one belongs")
        if len(words) != wanted:
            raise ValueError(f"it has {len(words)} numbers, not {wanted}")
        return [float(word) for word in words]
