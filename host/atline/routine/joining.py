"""Putting the laboratory's values beside the device's spectra. No row is dropped silently."""

from dataclasses import dataclass, replace

from atline.data import Table, names
from atline.data.writing import with_points
from atline.support.wording import Sentence
from atline_shared import AtlineError
from atline_shared.columns import CHECK_SAMPLE, INTERVAL, KIND, SEQ
from atline_shared.errors import Option

PREDICTED = "_predicted"


@dataclass(frozen=True)
class Unmatched:
    source: str
    row: int
    sample: str
    reason: str


def without_checks(table: Table) -> Table:
    """A journal's results on product, without those on the check sample."""
    if not (table.has(SEQ) and table.has(KIND)):
        return table
    return table.take([kind != CHECK_SAMPLE for kind in table.column(KIND)])


def _loose(name: str) -> str:
    return " ".join(name.casefold().split())


def _looser(name: str) -> str:
    """A name without what a spreadsheet or typist may change. It is for hints, not matches."""
    return "".join(filter(str.isalnum, name.casefold())).lstrip("0")


def _rows_by_name(samples: list[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(samples):
        rows.setdefault(name, []).append(row)
    return rows


def _partners(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """Equal names, and those that differ only in case or spaces where that leaves no doubt."""
    partners = {name: name for name in ours & theirs if name}
    sides = [sorted(names - {""}) for names in (ours, theirs)]
    mine, other = (_rows_by_name(list(map(_loose, side))) for side in sides)
    for key in mine.keys() & other.keys():
        if len(mine[key]) == len(other[key]) == 1:
            partners[sides[0][mine[key][0]]] = sides[1][other[key][0]]
    return partners


def _merge(cells: list[str], average: bool) -> str | None:
    """One cell from a sample's several rows, or None if its numbers disagree."""
    distinct = list(dict.fromkeys(filter(None, cells)))
    try:
        numbers = [float(cell) for cell in cells if cell]
    except ValueError:
        return " / ".join(distinct)
    if len(set(numbers)) < 2:
        return "".join(distinct[:1])
    return f"{sum(numbers) / len(numbers):.10g}" if average else None


def _own_columns(journal: Table) -> dict[str, list[str]]:
    """The journal's columns, its results renamed so that none passes for the laboratory's."""
    results = [name for name in journal.columns if name + INTERVAL in journal.columns]
    fresh = [name for name in results if not name.endswith(PREDICTED)]
    renamed = {name + end: name + PREDICTED + end for end in ("", INTERVAL) for name in fresh}
    return {
        renamed.get(name, name): with_points(cells, journal.decimal)
        for name, cells in journal.columns.items()
    }


def _unmatched(
    table: Table, samples: list[str], reasons: dict[str, Sentence], others: list[str]
) -> list[Unmatched]:
    alike = {_looser(name): name for name in others}
    found = []
    for line, name in zip(table.lines, samples, strict=True):
        if name in reasons:
            like = alike.get(_looser(name), name) if name else name
            hint = f"; is it {like!r}?" if like != name else ""
            reason = Sentence(*reasons[name].parts, hint) if name else "no name"
            found.append(Unmatched(table.source, line, name, reason))
    return found


def join(
    journal: Table, lab: Table, on: str | None = None, average: bool = False
) -> tuple[Table, int, list[Unmatched]]:
    """The journal with lab values, how many rows have them, and the rows that did not match."""
    for table, column in ((journal, journal.sample_column), (lab, on or lab.sample_column)):
        if column is None:
            raise AtlineError(
                f"{table.source}: no column names the samples; head it sample",
                *((", or give it with ", Option("on")) if table is lab else ()),
            )
    key = names.find(on or lab.sample_column or "", lab.columns, lab.source)
    theirs = lab.columns[key]
    values = {
        name: with_points(cells, lab.decimal) for name, cells in lab.columns.items() if name != key
    }
    lab_rows, partners = _rows_by_name(theirs), _partners(set(journal.samples), set(theirs))

    merged, disputed = {}, {}
    for ours, name in partners.items():
        cells = {
            c: _merge([cells[row] for row in lab_rows[name]], average)
            for c, cells in values.items()
        }
        merged[ours] = cells
        if torn := [column for column, cell in cells.items() if cell is None]:
            disputed[name] = Sentence(
                f"its rows disagree on {', '.join(torn)}; keep one, or add ",
                Option("average", True),
            )
    if not partners:
        raise AtlineError(
            f"no sample of {journal.source} ({names.quoted(journal.samples, 4)}) is in column "
            f"{key!r} of {lab.source} ({names.quoted(theirs, 4)}); name the right column with ",
            Option("on"),
        )

    columns = _own_columns(journal)
    for column in values:
        cells_here = [merged.get(name, {}).get(column) or "" for name in journal.samples]
        columns[_free_header(column, columns)] = cells_here
    unasked = dict.fromkeys(set(journal.samples) - set(partners), Sentence("no lab value"))
    unmeasured = dict.fromkeys(set(theirs) - set(partners.values()), Sentence("not in the journal"))
    return (
        replace(journal, columns=columns, decimal="."),
        sum(name in partners for name in journal.samples),
        _unmatched(lab, theirs, unmeasured | disputed, journal.samples)
        + _unmatched(journal, journal.samples, unasked, theirs),
    )


def _free_header(header: str, taken: dict[str, list[str]]) -> str:
    while names.matching(header, taken) or names.names_samples(header):
        header = "lab_" + header
    return header
