"""Instruments as their sources describe them: each case as a transcript, and in the simulator."""

import numpy as np
import pytest

from atline_device.core.driver import Fault, InstrumentError, Reading
from atline_device.core.drivers.ams import AS726x
from atline_device.core.drivers.gmc import GMC
from atline_device.core.drivers.printout import Printout
from atline_device.core.events import Measurement
from atline_device.core.transcript import play
from atline_sim import ams, counters, printout
from atline_sim.source import Source
from tests.device.rig import Bench, cycle_for, plan, replay
from tests.device.test_drivers import AS7265X, FRAME, Talk

NEAR_INFRARED = [610.0, 680.0, 730.0, 760.0, 810.0, 860.0]


def as7263(steps, lit, unlit=4):
    def sets(*settings):
        return [(f"AT{setting}\n".encode(), b"OK\n") for setting in settings]

    def frame(count):
        return [(b"ATDATA\n", b"900, %d, 700, 600, 500, 400 OK\n" % count)] * 2

    return [
        *sets("BURST=0"),
        (b"ATVERSW\n", b"2.0.5 OK\n"),
        (b"ATVERHW\n", b"0x403F OK\n"),
        (b"ATTEMP\n", b"28 OK\n"),
        *sets("GAIN=2", f"INTTIME={steps}", "LED0=0", "TCSMD=2", "LED1=0", "LEDC=0", "LED1=100"),
        *frame(lit),
        *sets("LED1=0"),
        *frame(unlit),
        (b"ATGAIN\n", b"2 OK\n"),
        (b"ATINTTIME\n", b"%d OK\n" % steps),
        (b"ATLED0\n", b"0 OK\n"),
    ]


@pytest.mark.parametrize(
    ("steps", "highest", "clipped"),
    [(10, 10_200, 10_240), (20, 20_400, 20_480), (20, 20_400, 20_479), (100, 65_500, 65_535)],
)
def test_an_ams_sensor_is_saturated_at_1024_counts_a_step(steps, highest, clipped):
    """The AS7265x data sheet's full scale. Firmware marks saturation only from version 10.0.0
    (ams's release-notes.txt, in sparkfun/Qwiic_Spectral_Sensor_AS7265x)."""

    def answer(*counts):
        return play(AS726x, as7263(steps, *counts), integration_ms=2.8 * steps)[1]

    assert answer(highest).values[1] == highest - 4
    for fault in (answer(clipped), answer(4, clipped), answer(clipped, 9000)):
        assert (fault.code, "680 nm" in fault.text) == ("saturated", True)


def test_the_as7265x_is_held_to_the_same_full_scale():
    talk = Talk("as7265x", AS7265X | {b"ATDATA\n": FRAME.replace(b"340", b"20480")})
    talk.identify()
    assert "saturated at 680 nm" in talk.measure().text


@pytest.mark.parametrize(("kind", "highest"), [(ams.AS726x, 20_480), (ams.AS7265x, 65_535)])
def test_a_simulated_sensor_clips_as_its_firmware_does_and_its_white_is_refused(kind, highest):
    channels = sorted(map(float, next(iter(kind.CHIPS.values()))))
    subject = replay(np.full((1, len(channels)), 0.222), channels)
    subject.present("white")
    sensor = kind(subject, plan(kind))
    lamps = b"".join(b"%s=%d\n" % (lamp.encode(), kind.ON) for lamp in kind.LAMPS)
    reply = sensor.step(b"ATGAIN=3\n" + lamps + b"ATDATA\n", 0).splitlines()[-1]
    assert {int(count) for count in reply[:-3].split(b",")} == {highest}
    bench = Bench(cycle_for(kind.__name__.lower(), trigger="command", gain=64), sensor)
    assert "white reference was not taken: saturated" in bench.do("white").message


def test_a_white_that_was_never_held_to_the_full_scale_is_not_recalled():
    """0.1.0 stored lit less unlit, so with room light a clipped white looks like any other."""
    subject = replay(np.full((1, 6), 0.222), NEAR_INFRARED)
    first, second = (
        Bench(cycle_for("as726x", trigger="command"), ams.AS726x(subject, plan(ams.AS726x)))
        for _ in range(2)
    )
    dark, white = first.reference(subject).events[1:]
    setup = ["AS7263 firmware 2.0.5", *white.detail["setup"][1:]]
    white.detail = white.detail | {"values": [20_480 - 3000] * 6, "setup": setup}
    for note in (dark, white):
        second.cycle.analysis.recall(note, 0)
    assert second.do("measure").result.codes == ["white_due"]


def gmc(version, *per_minute, beat):
    return [
        (b"<HEARTBEAT0>>", b""),
        (b"<GETVER>>", version),
        (b"<GETSERIAL>>", b"\xf4\x88abcde"),
        *[(b"<GETCPM>>", bytes.fromhex(reply)) for reply in per_minute],
        (b"<HEARTBEAT1>>", b""),
        (b"", bytes.fromhex(beat)),
    ]


# From GeigerLog's getGMC_DeviceProperties and getGMC_Version.
GEIGERLOG = {
    b"GMC-500Re 1.00": 2,
    b"GMC-500Re 1.08": 2,
    b"GMC-600+Re 2.22": 2,
    b"GMC-600+Re 2.26": 2,
    b"GMC-320+V4Re 4.81": 2,
    b"GMC-320+V5\x00RRe 5.73": 2,
    b"GMC-500+Re 1.18": 4,
    b"GMC-510Re 1.04": 4,
    b"GMC-600+Re 2.42": 4,
}


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize("version", GEIGERLOG)
def test_a_gmc_has_the_width_of_its_replies(version, width):
    """No table can do: gq-terminal saw four bytes from a GMC-600+ 2.22, and GeigerLog has two."""
    cpm, beat = ("01B6", "801C") if width == 2 else ("000001B6", "0000001C")
    identity, count = play(GMC, gmc(version, cpm, cpm, beat=beat))
    assert (identity.name, count.counts) == (version.replace(b"\0", b" ").decode(), 28)


@pytest.mark.parametrize(("version", "width"), GEIGERLOG.items())
def test_the_simulated_gmc_has_geigerlogs_widths(version, width):
    typed = version.decode().replace("\0", "\\x00")
    counter = counters.GMC(Source(iter([300] * 999)), plan(counters.GMC), version=typed)
    assert counter.step(b"<GETVER>>", 0) == version
    assert len(counter.step(b"<GETCPM>>", 0)) == width
    assert Bench(cycle_for("gmc"), counter).measure(1)[0].raw["counts"] == 300


@pytest.mark.parametrize(
    "replies", [("01B6", "000001B6", "000001B6"), ("0000", "01B6000001B6", "000001B6", "000001B6")]
)
def test_one_reply_that_lost_its_half_does_not_halve_a_gmcs_rate(replies):
    _, count = play(GMC, gmc(b"GMC-500+Re 2.22", *replies, beat="0000001C"))
    assert (count.counts, count.seconds) == (28, 1)


@pytest.mark.parametrize("pause_ms", [30, 150, 600, 950])
def test_two_pieces_of_a_gmcs_reply_are_not_two_bytes(pause_ms):
    class Halting(counters.GMC):
        def _send(self, data, fault=None, takes_ms=0):
            pause = pause_ms if self._next_ms is None else 0
            super()._send(data[:2])
            super()._send(data[2:], None, pause)

    counter = Halting(Source(iter([300] * 999)), plan(counters.GMC), speed=1)
    assert [each.raw["counts"] for each in Bench(cycle_for("gmc"), counter).measure(3)] == [300] * 3


def test_a_two_byte_gmc_is_saturated_at_its_highest_count():
    """GQ-RFC1201 gives the heartbeat 14 bits, and GeigerLog reads FF FF as the most, 16383."""
    _, fault = play(GMC, gmc(b"GMC-320Re 4.26", "FFFF", "FFFF", beat="FFFF"))
    assert fault.code == "saturated"


# "0.25,1.5" and CR LF as an 8N1 port receives them: ASCII, with the parity as the eighth bit.
SEVEN_BITS = {
    "7E1": (b"\x50\x8d", bytes.fromhex("30 2E B2 35 AC B1 2E 35 8D 0A")),
    "7O1": (b"\xd0\x0d", bytes.fromhex("B0 AE 32 B5 2C 31 AE B5 0D 8A")),
}


def printed(*lines, **options):
    return play(Printout, [(b"", line) for line in lines], channels=["a", "b"], **options)[1:]


@pytest.mark.parametrize("bits", SEVEN_BITS)
def test_seven_bits_are_read_and_sent_with_their_parity(bits):
    request, line = SEVEN_BITS[bits]
    assert printed(line, bits=bits)[0].values == [0.25, 1.5]
    assert "the bits" in printed(line)[0].text
    talk = Talk("printout", {request: line}, channels=["a", "b"], bits=bits, request="P\r")
    talk.identify()
    assert talk.measure().values == [0.25, 1.5]
    subject = replay([[0.25, 1.5]])
    simulated = printout.Printout(subject, plan(printout.Printout), request="P", bits=bits)
    assert (simulated.step(request, 0)) == line
    with pytest.raises(InstrumentError, match="only ASCII"):
        printed(bits=bits, request="é")


@pytest.mark.parametrize("bits", SEVEN_BITS)
def test_no_flipped_bit_changes_a_number_that_has_parity(bits):
    line = SEVEN_BITS[bits][1]
    for bit in range(8 * (len(line) - 1)):
        talk = Talk("printout", channels=["a", "b"], bits=bits, ignore=["0.2"])
        talk.identify()
        damaged = (int.from_bytes(line, "little") ^ 1 << bit).to_bytes(len(line), "little")
        assert "parity error" in talk.measure(damaged).text


@pytest.mark.parametrize(
    ("line", "options"),
    [
        (b"\x020.25,1.5\x03", {}),
        (b"\x020.25,1.5\x03\r\n", {}),
        (b"\x020.25,1.5\r\n\x03", {}),
        (b"\x02REPORT 7\r\n0.25,1.5\x03", {"ignore": ["REPORT"]}),
        (b"\x020.25,1.5\x03\r\n", {"pattern": "\x02{values}\x03"}),
        (b"\x020.25,1.5\x037F\r\n", {"pattern": "\x02{values}\x03{skip}"}),
        ("TEMP 23.5°C ░\r\n0.25,1.5\r\n".encode("cp437"), {"ignore": ["TEMP"]}),
        *[
            ("23.5°C 0.25,1.5\r\n".encode(code), {"pattern": "{skip}°C {values}"})
            for code in ("cp437", "latin-1", "utf-8")
        ],
    ],
)
def test_frames_and_degree_signs(line, options):
    """STX and ETX are ASCII's 2 and 3. The degree signs are those of Python's codecs."""
    assert [each.values for each in printed(line, line, **options)] == [[0.25, 1.5]] * 2


@pytest.mark.parametrize(
    "line", [b"\x020.25,1\x020.25,1.5\x03", b"0.25,1\x03", b"\x020.25,1", b"0.25,1\xf8\r\n"]
)
def test_a_broken_frame_is_a_fault(line):
    assert [answer.code for answer in printed(line)] == ["corrupt_reply"]


def test_a_rhythm_that_stops_is_one_fault_and_the_button_still_works():
    line, silence = b"0.25,1.5\r\n", [b""] * 60
    slow = [line, *[b""] * 9]
    answers = printed(*slow * 4, *silence, *slow * 2, *silence, line, *silence, line)
    kinds = [*[Reading] * 4, Fault, Reading, Reading, Fault, Reading, Reading]
    assert [type(each) for each in answers] == kinds
    by_clock = printed(*[line] * 4, *silence, line, *silence, line)
    assert [type(each) for each in by_clock[4:]] == [Fault, Reading, Fault, Reading]
    assert "stopped printing" in answers[4].text


class Printer:
    """It prints at the given times."""

    def __init__(self, times_s, line=b"0.25,1.5\r\n"):
        self._times_ms, self._line = [1000 * (2 + time_s) for time_s in times_s], line

    def connect(self, now_ms):
        pass

    def plugged_in(self, now_ms):
        return True

    def step(self, received, now_ms):
        due = [time_ms for time_ms in self._times_ms if time_ms <= now_ms]
        del self._times_ms[: len(due)]
        return self._line * len(due)


@pytest.mark.parametrize(
    ("times_s", "within_s"),
    [
        (np.arange(0, 3, 0.02), 3.5),
        ([0, 1.1, 1.9, 3.05, 5, 6], 4.5),  # It jitters, and one line is lost.
        ([beat + line / 20 for beat in range(0, 40, 10) for line in range(3)], 22.5),
        (range(0, 240, 60), 122.5),
        ([0, 20, 65, 80, 140, 170, 260], None),  # An operator presses the button.
        ([press + line / 20 for press in (0, 30, 50) for line in range(9)], None),
    ],
)
def test_how_soon_silence_is_a_fault(times_s, within_s):
    bench = Bench(cycle_for("printout", channels=["a", "b"]), Printer(times_s), tick_ms=50)
    while bench.now_ms < 900_000:
        bench.tick()
    results = [event for event in bench.events if isinstance(event, Measurement)]
    verdicts = [each.result.verdict for each in results]
    assert verdicts == [None] * len(times_s) + ["fault"] * bool(within_s)
    assert not within_s or results[-1].at_ms - results[-2].at_ms <= 1000 * within_s


@pytest.mark.parametrize(
    ("times_s", "options", "life_s"),
    [
        ([0], {}, 30),
        ([0, 1], {}, 4),
        ([0, 1, 2], {"timeout": 600}, 4),
        ([0, 60, 120], {}, 30),
        ([0, 20, 65, 80, 140], {"timeout": 300}, 300),
    ],
)
def test_a_line_with_no_rhythm_behind_it_soon_stops_holding(times_s, options, life_s):
    bench = Bench(cycle_for("printout", channels=["a", "b"], **options), Printer(times_s), 99, 50)
    last = [bench.until(lambda each: isinstance(each, Measurement)) for _ in times_s][-1]
    assert last.life_ms == pytest.approx(1000 * life_s, abs=200)


def test_a_printing_counter_that_stops_is_a_fault_long_before_its_timeout():
    cycle = cycle_for("printout", numbers="counts", interval=1)
    *_, last, fault = Bench(cycle, Printer(range(5), b"7\r\n")).measure(6)
    assert (fault.result.codes, fault.at_ms - last.at_ms) == (["no_reply"], 4000)
