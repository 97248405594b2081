"""`atline-device check`: find the instrument, identify it, and measure its noise."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any, TypedDict

from serial.tools import list_ports

from atline_device.analyser.clock import now_ms
from atline_device.analyser.link import TICK_S
from atline_device.analyser.port import Port, PortLost
from atline_device.config.run import Config
from atline_device.core.driver import (
    COUNTS,
    INTENSITY,
    Count,
    Fault,
    Identity,
    InstrumentError,
    Reading,
    Unidentified,
)
from atline_device.core.drivers import BUILT_IN, driver_class
from atline_device.core.repacks import pooled_deviation
from atline_device.core.settings import Settings
from atline_shared import AtlineError

READINGS, COUNT_INTERVALS = 10, 30  # These give an SD, and a dispersion, to about a quarter.
MOST_NOISE = 0.01  # A judgement. It is in absorbance, or a share of readings larger than 1.
MOST_SURPRISE = 3.3  # Standard deviations of the dispersion test: one false alarm in a thousand.
NO_PORT = (
    "found no USB serial port. Check the cable, or name the port with --port. On Ubuntu, brltty "
    "takes the ports of GMC counters: remove it."
)


class Checkup(TypedDict, total=False):
    passed: bool
    instrument: str
    port: str
    baud: int
    facts: list[str]
    problems: list[str]
    noise: float
    rate: float
    dispersion: float


class Probe:
    """A driver on a port, asked one thing at a time."""

    def __init__(self, settings: Settings, url: str, baud: int) -> None:
        self.settings, self.url, self.baud = settings, url, baud
        self.driver = driver_class(settings.instrument)(settings)
        self._port = Port(url, baud)
        self._received = b""

    def identify(self) -> Any:
        self.driver.identify()
        return self._answer()

    def measure(self, fresh: bool) -> Any:
        if self.driver.identity is None and isinstance(answer := self.identify(), Fault):
            return answer
        self.driver.measure(fresh)
        return self._answer()

    def close(self) -> None:
        with closing(self._port), suppress(PortLost):
            if self.driver.identity:
                self._port.exchange(self.driver.farewell, 0)

    def _answer(self) -> Any:
        while True:
            to_send, answers = self.driver.turn(self._received, now_ms())
            try:
                self._received = self._port.exchange(to_send, 0 if answers else TICK_S)
            except PortLost as error:
                return Fault("connection_lost", str(error))
            if answers:
                return answers[0]


def check(config: Config, tell: Callable[[str], None]) -> Checkup:
    """A report whose `problems` each end in a remedy. With none, the instrument passes."""
    try:
        probe, identity = _find(config, tell)
    except Unidentified as error:
        return {"passed": False, "facts": [], "problems": [str(error)]}
    counter = identity.quantity == COUNTS
    wanted = max(3, config.count or (COUNT_INTERVALS if counter else READINGS))
    tell(f"Taking {wanted} readings. Keep {'the source' if counter else 'one sample'} in place.")
    with closing(probe):
        answers = [probe.measure(fresh=not counter) for _ in range(wanted)]
    flags = f"--instrument {probe.settings.instrument} --port {probe.url} --baud {probe.baud}"
    report: Checkup = {
        "passed": False,
        "instrument": probe.settings.instrument,
        "port": probe.url,
        "baud": probe.baud,
        "facts": [f"found {identity.name}: {flags}"],
        "problems": list(dict.fromkeys(a.text for a in answers if isinstance(a, Fault))),
    }
    good = [answer for answer in answers if not isinstance(answer, Fault)]
    if len(good) >= 3 and counter:
        _assess_counts(good, report)
    elif len(good) >= 3:
        _assess_readings(good, identity, probe.settings, report)
    report["passed"] = not report["problems"]
    return report


def _find(config: Config, tell: Callable[[str], None]) -> tuple[Probe, Identity]:
    named = config.instrument
    candidates = [config.settings()] if named else list(_candidates(config))
    urls = [config.port] if config.port else _usb_ports()
    reason = NO_PORT
    for url in urls:
        for settings in candidates:
            for baud in [config.baud] if config.baud else driver_class(settings.instrument).bauds:
                tell(f"Trying {settings.instrument} on {url} at {baud} baud.")
                try:
                    probe = Probe(settings, url, baud)
                except InstrumentError as error:
                    if config.port:
                        raise InstrumentError(f"{url}: {error}") from None
                    reason = f"{url}: {error}"
                    continue
                answer = probe.identify()
                if isinstance(answer, Identity):
                    return probe, answer
                probe.close()
                unknown = "no known instrument answers. Check its power, or give --instrument"
                telling = named or answer.code == "connection_lost"
                reason = f"{url}: {answer.text if telling else unknown}"
    raise Unidentified(reason)


def _candidates(config: Config) -> Iterator[Settings]:
    """The instruments that the options allow. A printout cannot say what it is."""
    for name in (name for name in BUILT_IN if name != "printout"):
        with suppress(AtlineError):
            yield config.settings(name)


def _usb_ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports() if port.vid is not None)


def _assess_readings(
    readings: list[Reading], identity: Identity, settings: Settings, report: Checkup
) -> None:
    rows = [reading.values for reading in readings]
    size = max(1.0, *map(abs, rows[0]))
    if identity.quantity == INTENSITY:
        if min(map(min, rows)) <= identity.floor:
            remedy = "Present a sample, check the lamp, or raise the gain"
            report["problems"].append(f"too little light, or a frozen sensor. {remedy}")
            return
        rows, size = [[math.log10(value) for value in row] for row in rows], 1.0
    noise = pooled_deviation(rows)
    if noise > MOST_NOISE * size:
        remedy = "Keep one sample still in the beam, shut out room light, and let the lamp warm up"
        report["problems"].append(f"repeat readings differ by {noise:.2g}. {remedy}")
        return
    if settings.readout == "reflectance":
        noise *= math.log(10)  # At a reflectance of 1, and less below it.
    report["noise"] = noise
    report["facts"].append(f"noise {noise:.2g}: give `atline calibrate` --noise {noise:.2g}")


def _assess_counts(counts: list[Count], report: Checkup) -> None:
    total, seconds = sum(c.counts for c in counts), sum(c.seconds for c in counts)
    rate = report["rate"] = total / seconds
    if not total:
        remedy = "Check the tube and its high voltage, or count for longer with --count"
        report["problems"].append(f"no pulse in {seconds:g} s. {remedy}")
        return
    report["facts"].append(
        f"{total} counts in {seconds:g} s. If no source was near, give `run` "
        f"--background {rate:.4g} --background-seconds {seconds:g}"
    )
    if total < len(counts):  # Too few for the χ² form of the test.
        return
    freedom = len(counts) - 1
    squares = [(c.counts - rate * c.seconds) ** 2 / (rate * c.seconds) for c in counts]
    dispersion = report["dispersion"] = sum(squares) / freedom
    report["facts"].append(f"the variance is {dispersion:.2f} times that of Poisson counts")
    variance = 2 / (9 * freedom)  # Of the cube root of χ²/ν, which is nearly normal.
    surprise = (dispersion ** (1 / 3) - 1 + variance) / math.sqrt(variance)
    if surprise > MOST_SURPRISE:
        report["problems"].append("counts come in bursts. Look for interference or a failing tube")
    elif surprise < -MOST_SURPRISE:
        report["problems"].append("counts are too regular. Look for hum, or an overloaded tube")
