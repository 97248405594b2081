"""Running a count model's sequential test again, over the counts that a journal holds.

The test remembers earlier counts, so it can be followed only from a noted reset, and only while
no record is missing.
"""

import json
from functools import lru_cache

from atline_device.core.events import MONITOR_RESET
from atline_device.journal.chain import Row
from atline_device.journal.database import Lost
from atline_device.journal.reader import Reader
from atline_shared import AtlineError, judge
from atline_shared.counts import CountModel, Monitor
from atline_shared.verdicts import FAIL, FAULT

# This reset is noted just before the series' last count, and the monitor makes it by itself.
SERIES_ENDED = "a series ended"


class Replay:
    def __init__(self, journal: Reader) -> None:
        self._journal, self._link = journal, 0
        self._model = lru_cache(maxsize=4)(journal.model)
        self._monitor: Monitor | None = None  # There is none until a count follows the reset.
        self._in_step = self._series_ends = False

    def agrees(self, row: Row) -> bool:
        """Take the next record. It disagrees if it hides the test's alarm, or makes one up."""
        if row.link != self._link + 1:
            self._in_step = self._series_ends = False
        self._link = row.link
        if row.kind == MONITOR_RESET:
            self._series_ends = row.fields[3].endswith(SERIES_ENDED)
            if not self._series_ends:
                self._monitor, self._in_step = None, True
        if not row.seq:
            return True
        alarmed = None
        if self._in_step:
            self._in_step = False  # It stays so if the model or the count is lost or damaged.
            try:
                alarmed = self._take(row)
            except Lost:  # That is reported as a loss.
                pass
            except (AtlineError, LookupError, TypeError, ValueError, AttributeError):
                return False
        if self._series_ends:
            self._monitor, self._in_step, self._series_ends = None, True, False
        return alarmed is None or _shows(row, alarmed)

    def _take(self, row: Row) -> bool | None:
        """Whether the test is in alarm at this result, or None if it did not see the count."""
        _, _, _, _, setup, _, verdict, _, raw, _ = row.fields
        digest = self._journal.setup(setup).model
        model = digest and self._model(digest)
        if not isinstance(model, CountModel):
            return None
        count = None if verdict == FAULT else json.loads(raw)
        if count is None or not _fits(model, count["seconds"]):
            # The device resets a test that is under way, and notes that before this result.
            self._in_step = self._monitor is None
            return None
        monitor = self._monitor = self._monitor or model.monitor()
        self._in_step = True
        return judge(monitor.update(count["counts"], count["seconds"])).verdict == FAIL


def _fits(model: CountModel, seconds: float) -> bool:
    try:
        model.check_interval(seconds)
    except AtlineError:
        return False
    return True


def _shows(row: Row, alarmed: bool) -> bool:
    verdict, outcome = row.fields[6:8]
    if alarmed:
        return bool(verdict == FAIL)
    # Release 0.1.0 stored no codes, so one of its fails may have had any cause.
    return "count_alarm" not in json.loads(outcome).get("codes", ())
