import json

from hypothesis import given
from hypothesis import strategies as st

from atline_device.board.log import NAMES, Log, entries
from tests.support import micropython


def stored(folder):
    found = [entry for name in NAMES for entry in entries(str(folder / name))]
    return sorted(entry["result"]["seq"] for entry in found)


@given(st.integers(1, 60), st.integers(2, 70))
def test_a_torn_write_costs_only_its_own_line(tmp_path_factory, count, torn):
    folder = tmp_path_factory.mktemp("log")
    log = Log(f"{folder}/", 2000)
    log.lasting = {"reason": "a burst"}
    for seq in range(1, count + 2):
        log.append("result", {"seq": seq})
    last = next(
        folder / name
        for name in NAMES
        if any(e["results"] > count for e in entries(str(folder / name)))
    )
    last.write_bytes(last.read_bytes()[:-torn])

    log = Log(f"{folder}/", 2000)
    assert (log.seq, log.lasting) == (count, {"reason": "a burst"})
    log.append("result", {"seq": count + 1})
    kept = stored(folder)
    assert kept == list(range(kept[0], count + 2))
    assert len(kept) >= min(count + 1, 9)
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 2000


ACROSS_THE_WRAP = """
import json, time
from atline_device.board import clock

class Ticking:
    ticks = time.ticks_add(0, -1500)
    ticks_ms = lambda self: self.ticks
    ticks_diff, gmtime = staticmethod(time.ticks_diff), staticmethod(time.gmtime)
    time = lambda self: 86399

clock.time = fake = Ticking()
watch, seen = clock.Clock(), []
for _ in range(3):
    fake.ticks = time.ticks_add(fake.ticks, 1001)
    seen.append(watch.now_ms())
print(json.dumps([fake.ticks, seen, watch.timestamp(seen[-1])]))
"""


def test_time_is_right_across_the_wrap_of_the_ticks():
    assert json.loads(micropython(ACROSS_THE_WRAP)) == [
        1503,
        [1001, 2002, 3003],
        "1970-01-02T00:00:02.003Z",
    ]
