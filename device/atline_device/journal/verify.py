"""`atline-device verify`: follow the hash chain, and work each result out again."""

import json
import math
import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from atline_device.core.assay import Assay, Decision
from atline_device.core.driver import COUNTS
from atline_device.core.events import CHECK
from atline_device.core.product import Product
from atline_device.core.records import Outcome
from atline_device.core.settings import Settings
from atline_device.journal.archive import Cut
from atline_device.journal.chain import ARCHIVED, Head, Row
from atline_device.journal.database import FILE_NAME, Damaged, Lost
from atline_device.journal.entries import unpacked
from atline_device.journal.losses import Loss, count, lost_links
from atline_device.journal.reader import Reader, reading
from atline_device.journal.replay import Replay
from atline_device.journal.stored import Stored
from atline_shared import AtlineError, Evaluation, Result, judge
from atline_shared.verdicts import FAULT, PASS, VERDICTS

MOST_LISTED = 20  # That many problems fit a screen.
TOLERANCE = 1e-6  # Another machine may round otherwise.
Scorer = Callable[[Outcome, str, bytes], Result]


class Report(NamedTuple):
    sound: bool
    problems: list[str]
    records: int
    results: int
    recomputed: int
    head: str
    losses: list[str]  # Those that somebody has acknowledged, or that an archive has notes of.
    archives: list[str]  # What is known of the records before the first.


class Audit:
    """An audit's `anchor` is a hash that was written down earlier, and must be in the chain."""

    def __init__(self, journal: Reader, anchor: str | None = None) -> None:
        self._journal, self._anchor = journal, anchor
        self._scorer = lru_cache(maxsize=16)(self._scorer_of)
        self._records = self._results = self._recomputed = self._found = 0
        self._anchor_link, self._anchored = 0, bool(anchor)
        self._problems: list[str] = []
        self._archives: list[str] = []

    def report(self, archives: Iterable[Path] = ()) -> Report:
        """The `archives` are audited too, and must lead up to the journal without a break."""
        journal = self._journal
        self._follow_chain()
        losses = journal.losses()
        self._account_for(losses)
        self._follow_back(list(archives))
        if self._anchor:
            self._problem(
                "the anchor is not in the chain: the journal was cut short or rewritten"
                + ", or the anchor is in an archive. Name that with --archive"
                * bool(self._archives)
            )
        unlisted = self._found - len(self._problems)
        problems = self._problems + [f"and {unlisted} more"] * bool(unlisted)
        known = [
            f"damage was found at {loss.found}"
            + f", and acknowledged by {loss.acknowledged}" * bool(loss.acknowledged)
            + f": {loss}"
            for loss in losses
            if loss.acknowledged or (loss.found and journal.head().closed)
        ]
        sizes = self._records, self._results, self._recomputed
        return Report(
            not problems, problems, *sizes, journal.head().hash.hex(), known, self._archives
        )

    def _problem(self, text: str) -> None:
        self._found += 1
        if self._found <= MOST_LISTED:
            self._problems.append(text)

    def _follow_chain(self) -> None:
        journal, head = self._journal, self._journal.head()
        link, last = head.floor_link, head.floor_hash
        if isinstance(journal.source, Stored):
            try:
                journal.source.check_file(journal.tick)
            except Damaged as error:
                journal.source = journal.scavenge(error)
        if not link:  # Any later floor is the last record of an archive, and is looked for there.
            self._look_for_anchor(link, last)
        replay = Replay(journal)
        for row in journal.records():
            if not head.floor_link < row.link <= head.link:
                continue
            name = _name(row.table, row.link, row.seq)
            if row.link == link + 1 and row.previous != last:
                self._problem(f"{name} does not follow from the record before it")
            elif row.seq and row.fields[6] != FAULT:
                self._recompute(name, row)
            if not replay.agrees(row):
                self._problem(f"{name} is not what the counts so far and the model give")
            link, last = row.link, row.hash
            self._records, self._results = self._records + 1, self._results + bool(row.seq)
            self._look_for_anchor(link, last)
        if link == head.link and last != head.hash:
            self._problem("the last record is not the one that the journal should end with")

    def _look_for_anchor(self, link: int, found: bytes) -> None:
        if self._anchor and found.hex().startswith(self._anchor):
            self._anchor, self._anchor_link = None, link

    def _account_for(self, losses: list[Loss]) -> None:
        source, head = self._journal.source, self._journal.head()
        for loss in losses:
            if not loss.found:
                self._problem(f"the file is damaged: {loss}")
            elif not (loss.acknowledged or head.closed):
                self._problem(f"damage was found at {loss.found}, and is not acknowledged: {loss}")
            # A later anchor covers the note of the loss, and so vouches for the gap.
            if any(a <= self._anchor_link < (loss.link or head.link + 1) for a, _ in loss.links):
                self._problem("the anchor is there, but records before it have been lost since")
        if self._journal.damaged and not isinstance(source, Stored):
            for altered in source.altered():
                self._problem(f"{_name(*altered)} has been altered")

    def _follow_back(self, given: list[Path]) -> None:
        """Go from archive to archive. Where none is given, only an anchor makes that necessary."""
        cuts = {r.detail["link"]: Cut(**r.detail) for r in self._journal.state().notes(ARCHIVED)}
        heads = {folder: _head_in(folder) for folder in given}
        head = self._journal.head()
        while head.floor_link:
            cut, floor = cuts.get(head.floor_link), (head.floor_link, head.floor_hash)
            if cut is None or (cut.seq, cut.hash) != (head.floor_seq, head.floor_hash.hex()):
                if not any(loss.held for loss in self._journal.losses()):
                    self._problem(f"the first {head.floor_link} records are gone, without a note")
                cut = Cut(
                    head.floor_link, head.floor_seq, head.floor_hash.hex(), "an unknown folder"
                )
            folder = next((f for f, h in heads.items() if (h.link, h.hash) == floor), None)
            asked = bool(folder or self._anchor)
            folder = folder or Path(cut.folder)
            heads.pop(folder, None)
            found = _head_in(folder) if os.access(folder / FILE_NAME, os.R_OK) else None
            if not (found and (found.link, found.hash) == floor):
                where = f"in {cut.folder}, which is not to hand. It must end at {cut.hash}"
                self._archives.append(f"results up to {cut.seq} were archived {where}")
                break
            # An anchor vouches for all before it, but a file that was set aside is known damaged.
            whole = (asked or (self._anchored and found.closed)) and self._audit_archive(folder)
            self._archives.append(
                f"results {found.floor_seq + 1} to {cut.seq} are in {folder}, which "
                + "is unbroken and " * whole
                + "joins on"
            )
            head = found
        for folder in heads:
            self._problem(
                f"the archive {folder} does not join this journal, or one between is not named"
            )

    def _audit_archive(self, folder: Path) -> bool:
        with reading(folder) as reader:
            audit = Audit(reader, self._anchor)
            audit._follow_chain()
            losses, head = reader.losses(), reader.head()
            audit._account_for(losses)
        self._anchor = audit._anchor
        for problem in audit._problems:
            self._problem(f"in {folder}, {problem}")
        return not (audit._problems or count(lost_links(losses), head.floor_link, head.link))

    def _recompute(self, name: str, row: Row) -> None:
        _, _, _, _, setup, _, verdict, outcome, raw, reading = row.fields
        try:
            scorer, stored = self._scorer(setup), json.loads(outcome)
            if scorer is None:
                return
            again = scorer(stored, raw, reading)
            # Repacks, checks and alarms can make a verdict worse than its reading, never better.
            agrees = _rank(verdict) >= _least_rank(again) and _same(stored["values"], again.values)
        except Lost:  # That is reported as a loss.
            return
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
            return _counted(settings)
        if setup.model is None:
            return None
        model = self._journal.model(setup.model)
        product = Product(settings, model, setup.product, stored=setup.units)
        columns = model.match(setup.channels, setup.unit)

        def score(outcome: Outcome, raw: str, reading: bytes) -> Result:
            product.adjustment, values = outcome["adjustment"], unpacked(reading)
            return judge(product.evaluate([values[i] for i in columns], outcome["kind"] != CHECK))

        return score


def _counted(settings: Settings) -> Scorer:
    assay_for = lru_cache(maxsize=1)(lambda known: Assay(settings, json.loads(known)))

    def score(outcome: Outcome, raw: str, reading: bytes) -> Result:
        known = json.loads(raw)
        if known is None:  # A sample that overloaded the counter has failed, with no count.
            return judge(Evaluation([Decision(above="overloaded")]))
        counts, seconds = known.pop("counts"), known.pop("seconds")
        assay = assay_for(json.dumps(known))
        limited = bool(assay.limited) and outcome["kind"] != CHECK
        evaluation = Evaluation((assay.observe if limited else assay.values)(counts, seconds))
        evaluation.ruled = limited
        return judge(evaluation)

    return score


def _head_in(folder: Path) -> Head:
    with reading(folder) as reader:
        return reader.head()


def _name(table: str, link: int, seq: int) -> str:
    return f"result {seq}" if seq else f"record {link}, in {table},"


def _rank(verdict: str | None) -> int:
    return VERDICTS.index(verdict) if verdict else -1


def _least_rank(again: Result) -> int:
    """Release 0.1.0 passed what these codes now stop, and its records are still true."""
    newer = ("range_unknown", "undecided", "below_zero")
    older = [reason.verdict for reason in again.findings if reason.code not in newer]
    return _rank(again.verdict and [*older, PASS][0])  # The worst finding comes first.


def _same(stored: dict[str, Any], again: dict[str, Any]) -> bool:
    return stored.keys() == again.keys() and all(
        math.isclose(value, again[name], rel_tol=TOLERANCE, abs_tol=1e-9)
        if not isinstance(value, str)
        else value == again[name]
        for name, value in stored.items()
    )
