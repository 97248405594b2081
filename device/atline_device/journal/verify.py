"""`atline-device verify`: follow the hash chain, and work each result out again."""

import heapq
import json
import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from atline_device.core.counting import Counting
from atline_device.core.driver import COUNTS, Count
from atline_device.core.events import CHECK
from atline_device.core.product import Product
from atline_device.core.records import Outcome
from atline_device.journal.chain import TABLES, first_hash, seal
from atline_device.journal.reader import Reader, unpacked
from atline_shared import AtlineError, Evaluation, Result, judge
from atline_shared.verdicts import FAULT, VERDICTS

MOST_LISTED = 20  # That many problems fit a screen.
TOLERANCE = 1e-6  # Another machine may round otherwise.
Row = tuple[Any, ...]
Scorer = Callable[[Outcome, str, bytes], Result]


class Report(NamedTuple):
    sound: bool
    problems: list[str]
    records: int
    results: int
    recomputed: int
    head: str


class Audit:
    """An audit's `anchor` is a hash that was written down earlier, and must be in the chain."""

    def __init__(self, journal: Reader, anchor: str | None) -> None:
        self._journal, self._anchor = journal, anchor
        self._scorer = lru_cache(maxsize=16)(self._scorer_of)
        self._hash, self._link, self._seq = first_hash(journal.id), 0, 0
        self._recomputed = self._found = 0
        self._problems: list[str] = []

    def report(self) -> Report:
        connection = self._journal.connection
        for (finding,) in connection.execute("PRAGMA integrity_check(3)").fetchall():
            if finding != "ok":
                self._problem(f"the file is damaged: {finding}")
        for table, row in heapq.merge(*map(self._records, TABLES), key=_link):
            self._follow(table, row)
        link, seq, last_hash = connection.execute("SELECT link, seq, hash FROM head").fetchone()
        if (link, seq, last_hash or self._hash) != (self._link, self._seq, self._hash) or (
            link and not last_hash
        ):
            self._problem(
                f"the end is missing or altered: the journal should end at record {link}, "
                f"with result {seq}, and ends at record {self._link}, with result {self._seq}"
            )
        if self._anchor:
            self._problem("the anchor is not in the chain: the journal was cut short or rewritten")
        unlisted = self._found - len(self._problems)
        problems = self._problems + [f"and {unlisted} more"] * bool(unlisted)
        sizes = self._link, self._seq, self._recomputed
        return Report(not problems, problems, *sizes, self._hash.hex())

    def _records(self, table: str) -> Iterator[tuple[str, Row]]:
        query = f"SELECT * FROM {table} ORDER BY {TABLES[table]}"
        return zip(repeat(table), self._journal.connection.execute(query))

    def _problem(self, text: str) -> None:
        self._found += 1
        if self._found <= MOST_LISTED:
            self._problems.append(text)

    def _follow(self, table: str, row: Row) -> None:
        link, result = _link((table, row)), table == "results"
        name = f"result {row[1]}" if result else f"record {link}, in {table},"
        if link > self._link + 1:
            self._problem(f"{link - self._link - 1} record(s) before {name} are missing")
        elif seal(self._hash, table, row[:-1]) != row[-1]:
            self._problem(f"{name} has been altered")
        elif result and row[6] != FAULT:
            self._recompute(name, row)
        # Going on from the stored hash blames only the record that was touched.
        self._link, self._hash = link, row[-1] if isinstance(row[-1], bytes) else b""
        self._seq = row[1] if result else self._seq
        if self._anchor and self._hash.hex().startswith(self._anchor):
            self._anchor = None

    def _recompute(self, name: str, row: Row) -> None:
        _, _, _, _, setup, _, verdict, outcome, raw, reading, _ = row
        try:
            scorer, stored = self._scorer(setup), json.loads(outcome)
            if scorer is None:
                return
            again = scorer(stored, raw, reading)
            # Repacks, checks and alarms can make a verdict worse than its reading, never better.
            agrees = _rank(verdict) >= _rank(again.verdict) and _same(
                stored["values"], again.values
            )
        except (AtlineError, LookupError, TypeError, ValueError, AttributeError):
            self._problem(f"{name} cannot be worked out again, as its setup or model is damaged")
            return
        self._recomputed += 1
        if not agrees:
            self._problem(f"{name} is not what its reading and model give")

    def _scorer_of(self, number: int) -> Scorer | None:
        setup = self._journal.setup(number)
        settings = setup.options
        if setup.instrument.quantity == COUNTS:
            counting = Counting(settings)

            def count(outcome: Outcome, raw: str, reading: bytes) -> Result:
                evaluation = Evaluation(counting.observe(Count(**json.loads(raw))))
                evaluation.ruled = bool(settings.alarm_rate)
                return judge(evaluation)

            return count
        if setup.model is None:
            return None
        model = self._journal.model(setup.model)
        product = Product(settings, model, setup.product, stored=setup.units)
        columns = model.match(setup.channels, setup.unit)

        def score(outcome: Outcome, raw: str, reading: bytes) -> Result:
            product.adjustment, values = outcome["adjustment"], unpacked(reading)
            return judge(product.evaluate([values[i] for i in columns], outcome["kind"] != CHECK))

        return score


def _link(record: tuple[str, Row]) -> int:
    link = record[1][0]
    return link if isinstance(link, int) else 0


def _rank(verdict: str | None) -> int:
    return VERDICTS.index(verdict) if verdict else -1


def _same(stored: dict[str, Any], again: dict[str, Any]) -> bool:
    return stored.keys() == again.keys() and all(
        math.isclose(value, again[name], rel_tol=TOLERANCE, abs_tol=1e-9)
        if not isinstance(value, str)
        else value == again[name]
        for name, value in stored.items()
    )
