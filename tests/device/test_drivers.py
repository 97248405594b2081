"""Drivers in conversations written by hand, with bytes from the makers' documents and clients."""

from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atline_device.core.driver import Count, Fault, Identity, Idle, InstrumentError, Reading
from atline_device.core.drivers import BUILT_IN, driver_class
from atline_device.core.settings import Settings

FRAME = (
    b"912, 340, 88, 61, 45, 39, 1210, 1105, 640, 120, 22, 14, 150, 830, 1900, 760, 980, 1150 OK\n"
)
UNLIT = b", ".join([b"0"] * 18) + b" OK\n"
AS7265X = {
    b"ATVERSW\n": b"12.0.0 OK\n",
    b"ATVERHW\n": b"0x4041 OK\n",
    b"ATTEMP\n": b"28, 27, 29 OK\n",
    b"ATGAIN\n": b"2 OK\n",
    b"ATINTTIME\n": b"20 OK\n",
    b"ATLED0\n": b"0 OK\n",
    b"ATDATA\n": [FRAME, FRAME, UNLIT, UNLIT],
}
AS726X = AS7265X | {
    b"ATVERSW\n": b"2.0.5 OK\n",
    b"ATVERHW\n": b"0x4000 OK\n",
    b"ATDATA\n": [b"11, 22, 33, 44, 55, 66 OK\n"] * 2 + [b"1, 2, 3, 4, 5, 6 OK\n"] * 2,
}
RADPRO = {
    b"GET deviceId\r\n": b"OK FS2011 (STM32F051C8);Rad Pro 3.1.1/en;b5706d93\r\n",
    b"GET tubeTime\r\n": [b"OK %d\r\n" % second for second in (6, 7, 7, 7, 8, 8)],
    b"GET tubePulseCount\r\n": [b"OK 4294967290\r\n"] * 3 + [b"OK 10\r\n"] * 3,
}
BANNER = b"mightyohm.com Geiger Counter 1.00\r\nhttp://mightyohm.com/geiger\r\n"
LINE = b"CPS, 1, CPM, 28, uSv/hr, 0.15, SLOW\r\n"


def gmc(version, cpm, beat):
    replies = {b"<GETVER>>": version, b"<GETCPM>>": bytes.fromhex(cpm)}
    return replies | {b"<GETSERIAL>>": b"\xf4\x88abcde", b"<HEARTBEAT1>>": bytes.fromhex(beat)}


class Talk:
    """A driver against fixed replies. A list of replies is given in turn."""

    def __init__(self, instrument, replies=(), piece=10**6, **settings):
        self.driver = driver_class(instrument)(Settings(instrument=instrument, **settings))
        self.replies = {
            request: cycle(reply if isinstance(reply, list) else [reply])
            for request, reply in dict(replies).items()
        }
        self.piece, self.sent, self.wire, self.now_ms = piece, [], b"", 0

    def identify(self, unasked=b""):
        self.driver.identify()
        return self._answer(unasked)

    def measure(self, unasked=b"", fresh=False):
        self.driver.measure(fresh)
        return self._answer(unasked)

    def _answer(self, unasked):
        self.wire += unasked
        for _ in range(60_000):
            self.now_ms += 2
            received, self.wire = self.wire[: self.piece], self.wire[self.piece :]
            request, events = self.driver.step(received, self.now_ms)
            if events:
                return events[0]
            self.sent += [request] * bool(request)
            if request in self.replies:
                self.wire += next(self.replies[request])
            elif request.startswith(b"AT") and b"=" in request:
                self.wire += b"OK\n"
        raise AssertionError("the driver hangs")


@pytest.fixture(params=[10**6, 1], ids=["whole", "byte by byte"])
def piece(request):
    return request.param


def test_as7265x_sorts_its_channels(piece):
    talk = Talk("as7265x", AS7265X, piece)
    channels = talk.identify().channels
    assert talk.sent[:5] == b"ATBURST=0\n ATVERSW\n ATVERHW\n ATTEMP\n ATGAIN=2\n".split(b" ")
    counts = dict(zip(channels, talk.measure().values, strict=True))
    assert channels == sorted(channels)
    assert list(counts.values()) == [
        *(150, 830, 1900, 760, 980, 1150, 1210, 1105, 912),
        *(640, 340, 120, 88, 61, 45, 39, 22, 14),
    ]
    assert (counts[410], counts[610], counts[940]) == (150, 912, 14)


def test_as726x_needs_its_chip_named_and_lights_with_100(piece):
    assert "--chip" in Talk("as726x", AS726X).identify().text
    talk = Talk("as726x", AS726X, piece, chip="as7262")
    assert talk.identify().channels == [450, 500, 550, 570, 600, 650]
    assert talk.measure().values == [10, 20, 30, 40, 50, 60]
    assert b"ATLED1=100\n" in talk.sent


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({b"ATVERSW\n": b"10.1.0 OK\n"}, "load 11 or 12"),
        ({b"ATVERHW\n": b"0x403F OK\n"}, "no AS7265x"),
        ({b"ATTEMP\n": b"28, N/A, 29 OK\n"}, "chips does not answer"),
        ({b"ATGAIN=2\n": b"ERROR\n"}, "refuses ATGAIN=2"),
        ({b"ATGAIN\n": b"1 OK\n"}, "lost its settings"),
        ({b"ATDATA\n": FRAME.replace(b"340", b"65535")}, "saturated at 680 nm"),
        ({b"ATDATA\n": [FRAME, FRAME.replace(b"340", b"341")]}, "corrupt"),
        ({b"ATDATA\n": FRAME[5:]}, "corrupt"),
    ],
)
def test_as7265x_faults(piece, change, reason):
    talk = Talk("as7265x", AS7265X | change, piece)
    answer = talk.identify()
    assert reason in (talk.measure() if isinstance(answer, Identity) else answer).text


@pytest.mark.parametrize(
    ("version", "cpm", "beat", "counts"),
    [
        (b"GMC-300SRe 1.14", "01B6", "101C", 4124),
        (b"GMC-320Re 4.26", "01B6", "C01C", 28),
        (b"GMC-SE Re 1.05", "01B6", "0002", 2),
        (b"GMC-500+Re 2.22", "000004BA", "00000013", 19),
        (b"GMC-800Re1.08", "000004BA", "0000C013", 0xC013),
    ],
)
def test_gmc_reads_the_replies_that_pygmc_recorded(piece, version, cpm, beat, counts):
    talk = Talk("gmc", gmc(version, cpm, beat), piece)
    assert talk.identify(b"\0\x13\0").name == version.decode()
    assert talk.sent[:2] == [b"<HEARTBEAT0>>", b"<GETVER>>"]
    assert vars(talk.measure()) == {"counts": counts, "seconds": 1, "sample": ""}


def test_gmc_awaits_a_version_that_comes_in_pieces():
    driver = driver_class("gmc")(Settings())
    driver.identify()
    pieces = {200: b"GMC", 700: b"-320Re 4.26"}
    sent = {driver.step(pieces.get(now, b""), now)[0]: now for now in range(0, 900, 10)}
    assert sent[b"<GETSERIAL>>"] > 700


def test_gmc_refuses_what_is_no_version_or_no_width():
    assert "corrupt" in Talk("gmc", gmc(b"XYZ-900Re 1.00", "0001", "")).identify().text
    assert "corrupt" in Talk("gmc", gmc(b"GMC-320Re 4.26", "000001", "")).identify().text


def test_radpro_counts_across_the_wrap(piece):
    talk = Talk("radpro", RADPRO, piece)
    assert talk.identify().serial == "b5706d93"
    assert vars(talk.measure()) == {"counts": 16, "seconds": 1, "sample": ""}


@pytest.mark.parametrize(
    ("asked", "reply", "reason"),
    [
        (b"GET tubePulseCount\r\n", [b"OK 500\r\n"] * 3 + [b"OK 10\r\n"] * 3, "was reset"),
        (b"GET tubeTime\r\n", b"OK 7\r\n", "stands still"),
        (b"GET tubeTime\r\n", b"ERROR\r\n", "refuses GET tubeTime"),
    ],
)
def test_radpro_faults(piece, asked, reply, reason):
    talk = Talk("radpro", RADPRO | {asked: reply}, piece)
    talk.identify()
    assert reason in talk.measure().text


@pytest.mark.parametrize(
    ("compensation", "measured", "expected"),
    [
        (b"OK 0.0002500", b"OK 0.0001000", 250),
        (b"OK 0.0000000", b"OK 0.0002425", 242.5),
        (b"OK 0.0000000", b"OK 0.0310000", None),
        (b"ERROR", b"ERROR", None),
    ],
)
def test_radpro_gives_its_own_dead_time(piece, compensation, measured, expected):
    """Rad Pro's docs/comm.md gives both in seconds, and the measured one as an upper bound."""
    replies = {b"GET tubeDeadTimeCompensation": compensation, b"GET tubeDeadTime": measured}
    talk = Talk("radpro", RADPRO | {q + b"\r\n": a + b"\r\n" for q, a in replies.items()}, piece)
    talk.identify()
    assert talk.measure().dead_time_us == expected


def test_radpro_remembers_a_step_back_that_later_pulses_would_hide():
    clock = [b"OK %d\r\n" % second for second in (6, 7, 7, 8, 9, 10, 10)]
    pulses = [b"OK %d\r\n" % count for count in (500, 10, 600) for _ in range(3)]
    talk = Talk("radpro", RADPRO | {b"GET tubeTime\r\n": clock, b"GET tubePulseCount\r\n": pulses})
    talk.identify()
    assert "was reset" in talk.measure().text


def test_mightyohm_sums_its_seconds_and_notices_a_restart(piece):
    talk = Talk("mightyohm", piece=piece, interval=3)
    talk.identify(b"SLOW\r\n" + BANNER + LINE)
    assert vars(talk.measure(LINE * 2)) == {"counts": 3, "seconds": 3, "sample": ""}
    assert "restarted" in talk.measure(LINE + BANNER).text
    assert "gap" in talk.measure().text


def test_mightyohm_finds_a_changed_digit_once_it_knows_the_minute():
    talk, line = Talk("mightyohm"), b"CPS, 1, CPM, 60, uSv/hr, 0.34, SLOW\r\n"
    talk.identify(line * 60)
    assert {talk.measure().counts for _ in range(60)} == {1}
    assert "disagree" in talk.measure(line.replace(b"1", b"7")).text


def printing(piece=10**6, **settings):
    talk = Talk("printout", piece=piece, **({"channels": [1680.0, 1940.0]} | settings))
    talk.identify()
    return talk


@pytest.mark.parametrize(
    ("line", "settings", "sample"),
    [
        (b"0.25,-1.5\r\n", {}, ""),
        (b"  .25 \t -15e-1 \r", {}, ""),
        (b"0,25; -1,5;\n", {"decimal": ","}, ""),
        (b"REPORT 7\n\n0.25 -1.5\n", {"ignore": ["REPORT"]}, ""),
        (b"ID  lot 7  LOG 0.25 -1.5 END\n", {"pattern": "ID {sample} LOG {values} END"}, "lot 7"),
        (b"12:30,0.25,-1.5,007\n", {"pattern": "{skip},{values},{sample}"}, "007"),
    ],
)
def test_printed_lines(piece, line, settings, sample):
    talk = printing(piece, **settings)
    reading = talk.measure(line)
    assert (reading.values, reading.sample) == ([0.25, -1.5], sample)


@pytest.mark.parametrize(
    "line", [b"0.25\n", b"0,25;1,5\n", b"1,,2\n", b"nan,1\n", b"1e999,1\n", b"\xff1,2\n", b"1,99\n"]
)
def test_a_doubtful_line_is_a_fault(line):
    assert isinstance(printing(full_scale=99).measure(line), Fault)


def test_neither_half_a_line_nor_an_old_one_is_taken_for_a_new_sample():
    talk = Talk("printout", channels=["a", "b"])
    talk.identify(b"25")
    assert isinstance(talk.measure(b",0.41\n"), Idle)
    assert talk.measure(b"1,2\n3,4\n5").values == [1, 2]
    assert "no reply" in talk.measure(b"5,6\n", fresh=True).text


def test_a_printing_counter_states_its_seconds_or_needs_an_interval():
    options = {"numbers": "counts", "request": "w\r"}
    talk = Talk(
        "printout", {b"w\r": b"T=2.5 N=81\r\n"}, pattern="T={seconds} N={counts}", **options
    )
    talk.identify()
    assert vars(talk.measure()) == {"counts": 81, "seconds": 2.5, "sample": ""}
    with pytest.raises(InstrumentError, match="--interval"):
        Talk("printout", **options)


def test_a_printing_counter_is_asked_once_an_interval():
    talk = Talk("printout", {b"w": b"81\n"}, numbers="counts", request="w", interval=5)
    talk.identify()
    assert [talk.measure().counts for _ in range(3)] == [81] * 3
    assert talk.now_ms == pytest.approx(15_100, abs=50)


@pytest.mark.parametrize("pattern", ["x", "{value}", "{sample}{values}", "{values} {values}"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(InstrumentError, match="--pattern"):
        printing(pattern=pattern)


GOOD = {"as7265x": AS7265X, "as726x": AS726X, "radpro": RADPRO}
GOOD["gmc"] = gmc(b"GMC-320Re 4.26", "01B6", "")
WORDS = [b"OK", b" ", b"\n", b"\r", b",", b";", b"7", b".", b"-", b"\xff", b"ERROR", LINE, FRAME]
NOISE = st.binary() | st.lists(st.sampled_from(WORDS), max_size=30).map(b"".join)


@pytest.mark.parametrize("instrument", sorted(set(BUILT_IN) - {"filterwheel"}))
@given(noise=NOISE, early=st.booleans())
def test_arbitrary_bytes_end_in_an_event(instrument, noise, early):
    options = {"as726x": {"chip": "as7263"}, "printout": {"channels": ["a"]}}
    talk = Talk(instrument, GOOD.get(instrument, {}), **options.get(instrument, {}))
    if not early:
        assert isinstance(talk.identify(LINE * (instrument == "mightyohm")), Identity)
    talk.replies = {request: cycle([noise]) for request in talk.replies}
    answer = talk.identify(noise) if early else talk.measure(noise)
    assert isinstance(answer, Identity | Fault if early else Reading | Count | Fault | Idle)
