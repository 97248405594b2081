"""The driver, in conversations written by hand."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atline_device.core.driver import Fault, Identity, Reading
from atline_device.core.drivers.filterwheel import FilterWheel
from atline_device.core.lines import Lines
from atline_device.core.settings import Settings
from tests.device.rig import sealed
from tests.support import ROOT

HEAD = {"type": "head", "protocol": 1, "filters": [1940, 2100], "unit": "nm", "last_seq": 6}
HEAD |= {"full_scale": 65535, "floor": 10, "measure_ms": 100}
FRAME = {"type": "frame", "seq": 7, "dark": [9, 9], "reference": [1009, 1009], "sample": [109, 19]}


def answer(driver, reply):
    driver.step(b"", 0)
    (event,) = driver.step(reply, 1)[1] or [None]
    return event


def measuring(**changes):
    driver = FilterWheel(Settings())
    driver.identify()
    assert isinstance(answer(driver, sealed(HEAD | changes)), Identity)
    driver.measure()
    return driver


@pytest.mark.parametrize(
    "deliver",
    [
        lambda line: [line],
        lambda line: [bytes([byte]) for byte in line],
        lambda line: [b"booting\r\n" + line[:-1] + b"\r\n\xff\xfe\n"],
    ],
    ids=["whole", "byte by byte", "among other bytes"],
)
def test_the_documented_exchange(deliver):
    page = (ROOT / "docs" / "filterwheel.md").read_bytes()
    requests = re.findall(rb"^> (.*\n)", page, re.MULTILINE)
    replies = re.findall(rb"^< (.*\n)", page, re.MULTILINE)
    driver, events = FilterWheel(Settings()), []
    for ask, request, reply in zip(
        [driver.identify, driver.measure, driver.measure], requests, replies, strict=True
    ):
        ask()
        assert driver.step(b"", 0) == (request, [])
        events += [event for piece in deliver(reply) for event in driver.step(piece, 1)[1]]
    identity, reading, fault = events
    assert (identity.channels, identity.settings) == ([1680, 1940, 2100], {"gain": 2})
    assert reading.sample == "lot 17"
    assert reading.values == pytest.approx([0.30103, 1, 2], abs=1e-5)
    assert fault.text == "the head reports: no sample cup"


def test_a_weak_signal_survives_a_huge_dark_count():
    dark = 2**62
    frame = {"dark": [dark] * 2, "reference": [dark + 1000] * 2, "sample": [dark + 100, dark + 10]}
    assert answer(measuring(full_scale=2**63 - 1), sealed(FRAME | frame)).values == [1, 2]


def test_no_flipped_bit_gives_another_reading():
    line = sealed(FRAME)
    for bit in range(8 * len(line)):
        damaged = bytearray(line)
        damaged[bit // 8] ^= 1 << bit % 8
        event = answer(measuring(), bytes(damaged))
        assert event is None or event.values == [1, 2]  # A checksum's letter case is free.


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"sample": [109, 65535]}, "sample count is saturated at filter 2100 nm"),
        ({"reference": [65535, 1009]}, "reference count is saturated at filter 1940 nm"),
        ({"reference": [18, 1009]}, "check the lamp"),
        ({"sample": [109, 3]}, "too dark"),
        ({"sample": [109]}, "one count for each filter"),
        ({"dark": [9, -1]}, "whole numbers"),
        ({"dark": [9, 9.5]}, "whole numbers"),
        ({"name": "\ud800"}, "name must be text"),
    ],
)
def test_a_bad_frame_is_a_fault(change, reason):
    assert reason in answer(measuring(), sealed(FRAME | change)).text


@pytest.mark.parametrize(
    "change",
    [
        {"protocol": 2},
        {"filters": []},
        {"filters": [1940, 1940.0]},
        {"filters": [1940, "water"]},
        {"filters": [float("nan")]},
        {"floor": 0},
        {"scale": 0},
        {"settings": {"gain": [1]}},
    ],
)
def test_a_bad_identity_names_its_field(change):
    driver = FilterWheel(Settings())
    driver.identify()
    assert f"{next(iter(change))} must" in answer(driver, sealed(HEAD | change)).text


def test_a_late_frame_is_not_taken_for_the_next():
    old = sealed(FRAME | {"seq": 6, "sample": [509, 509]})
    assert answer(measuring(), old + sealed(FRAME)).values == [1, 2]


@pytest.mark.parametrize(("last_seq", "request_line"), [(0, b"MEASURE 8"), (8, b"MEASURE 9")])
def test_no_number_is_used_again_after_a_restart(last_seq, request_line):
    driver = measuring()
    assert "restarted" in answer(driver, sealed({"type": "restarted", "seq": 7})).text
    driver.identify()
    answer(driver, sealed(HEAD | {"last_seq": last_seq}))
    driver.measure()
    assert driver.step(b"", 2)[0] == sealed(request_line)


def test_the_sequence_number_wraps_to_one():
    assert measuring(last_seq=999_999_999).step(b"", 0)[0] == sealed(b"MEASURE 1")


@pytest.mark.parametrize("babble", [b"", b"x", b"x" * 500, b"hello\n"])
def test_silence_or_babble_ends_in_one_fault_after_three_equal_requests(babble):
    driver = measuring()
    steps = [driver.step(babble, now_ms) for now_ms in range(0, 30_000, 10)]
    assert [sent for sent, _ in steps if sent] == [sealed(b"MEASURE 7")] * 3
    assert [type(event) for _, events in steps for event in events] == [Fault]


def test_a_line_without_end_takes_bounded_memory():
    lines = Lines(100)
    for _ in range(50):
        lines.feed(b"x" * 30)
        assert lines.waiting <= 100


@given(st.binary(), st.booleans())
def test_arbitrary_bytes_give_no_reading(noise, checksummed):
    assert not isinstance(answer(measuring(), sealed(noise) if checksummed else noise), Reading)


JSON = st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)


@given(st.sampled_from([*FRAME, "name"]), JSON)
def test_arbitrary_fields_give_a_fault_or_finite_values(key, value):
    event = answer(measuring(), sealed(FRAME | {key: value}))
    assert not isinstance(event, Reading) or all(abs(v) < 20 for v in event.values)
