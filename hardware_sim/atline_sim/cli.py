"""The `atline-sim` command."""

import argparse
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from atline_shared import AtlineError
from atline_sim import console
from atline_sim.ams import AS726x, AS7265x
from atline_sim.counters import GMC, MightyOhm, RadPro
from atline_sim.faults import DEFAULT_RATE, Faults
from atline_sim.filterwheel import FilterWheel
from atline_sim.instrument import Instrument
from atline_sim.ports import Loopback, PseudoTerminal
from atline_sim.printout import Printout
from atline_sim.replay import Replay
from atline_sim.source import Source

INSTRUMENTS: dict[str, Any] = {
    "filterwheel": FilterWheel,
    "printout": Printout,
    "as7265x": AS7265x,
    "as726x": AS726x,
    "gmc": GMC,
    "radpro": RadPro,
    "mightyohm": MightyOhm,
}
DEFAULT_COUNT_RATE = 5.0
IDLE_S = 0.25  # Windows delivers Ctrl-C only between waits.
SLOWEST = 0.001


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _check(options)
        _simulate(options)
    except AtlineError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    return 0


def _simulate(options: argparse.Namespace) -> None:
    faults = Faults(INSTRUMENTS[options.instrument].FAULTS, options.seed)
    for order in options.fault:
        faults.add(order)
    subject = _subject(options)
    instrument = _instrument(options, subject, faults)
    lock, tcp, name = threading.Lock(), options.tcp, None
    while True:
        port = PseudoTerminal(options.link) if tcp is None else Loopback(tcp)
        with closing(port):
            if port.name != name:
                print(port.name, flush=True)
            if name is None:
                if instrument.advice:
                    print(instrument.advice, file=sys.stderr)
                console.listen(subject, faults, lock)
            name, tcp = port.name, port.number if isinstance(port, Loopback) else None
            _serve(instrument, port, lock)
        while not instrument.plugged_in(_now_ms()):
            time.sleep(0.01)


def _serve(instrument: Instrument, port: PseudoTerminal | Loopback, lock: threading.Lock) -> None:
    """Until it is unplugged. It rests while the port is closed, so that no row plays unheard."""
    to_send, wait_s = b"", 0.0
    while instrument.plugged_in(_now_ms()):
        was_connected = port.connected
        received = port.exchange(to_send, wait_s)
        now_ms, to_send, wait_s = _now_ms(), b"", IDLE_S
        if not port.connected:
            continue
        with lock:
            if not was_connected:
                instrument.connect(now_ms)
            to_send = instrument.step(received, now_ms)
        if instrument.wake_ms is not None:
            wait_s = min(IDLE_S, max(1, instrument.wake_ms - now_ms) / 1000)


def _now_ms() -> int:
    return time.monotonic_ns() // 1_000_000


def _counts(options: argparse.Namespace) -> bool:
    return (
        INSTRUMENTS[options.instrument] in (GMC, RadPro, MightyOhm) or options.numbers == "counts"
    )


def _subject(options: argparse.Namespace) -> Replay | Source:
    if _counts(options) and options.replay:
        columns = {"time": options.time, "counts": options.counts}
        return Source.from_file(options.replay, options.where, options.seed, **columns)
    if _counts(options):
        rate = DEFAULT_COUNT_RATE if options.rate is None else options.rate
        dead_time_s = (options.dead_time_us or 0) * 1e-6
        return Source.decaying(rate, options.half_life, dead_time_s, options.seed)
    if options.replay:
        return Replay.from_file(options.replay, options.where, options.variables)
    chips = getattr(INSTRUMENTS[options.instrument], "CHIPS", None)
    return Replay.made_up(sorted(next(iter(chips.values())))) if chips else Replay.made_up()


def _instrument(
    options: argparse.Namespace, subject: Replay | Source, faults: Faults
) -> Instrument:
    kind = INSTRUMENTS[options.instrument]
    more = {
        name: getattr(options, name)
        for name in ("pattern", "request", "bits", "framed", "version")
        if getattr(options, name)
    }
    if kind is Printout:
        more["intensities"] = options.numbers == "intensity"
    if isinstance(subject, Replay):
        more["noise"] = options.noise
    instrument: Instrument = kind(subject, faults, speed=options.speed, seed=options.seed, **more)
    return instrument


def _check(options: argparse.Namespace) -> None:
    if not 0 <= options.noise < 1e20:
        raise AtlineError("--noise is a standard deviation: give 0 or more, such as 0.0001.")
    if not (options.speed == 0 or options.speed >= SLOWEST):
        raise AtlineError(f"--speed must be at least {SLOWEST}, or 0 to answer without waiting.")
    if options.seed < 0:
        raise AtlineError("--seed must be 0 or more.")
    if (options.where or options.variables) and not options.replay:
        raise AtlineError("--where and --variables choose from a table: name one with --replay.")
    if options.tcp is not None and not 0 <= options.tcp <= 65535:
        raise AtlineError("--tcp takes a port from 1 to 65535, or no number for a free one.")
    if options.tcp is not None and options.link:
        raise AtlineError("--link names a pseudo-terminal, and TCP has none. Leave --link out.")
    _check_fit(options)


def _check_fit(options: argparse.Namespace) -> None:
    for names, fits, user in (
        (
            ("pattern", "request", "numbers", "bits", "framed"),
            options.instrument == "printout",
            "printout",
        ),
        (("version",), options.instrument == "gmc", "gmc"),
        (("time", "counts"), _counts(options) and options.replay, "counters that replay a log"),
        (("noise", "variables"), not _counts(options), "photometers"),
        (
            ("rate", "half_life", "dead_time_us"),
            _counts(options) and not options.replay,
            "counters that replay no log",
        ),
    ):
        for name in names:
            if getattr(options, name) and not fits:
                raise AtlineError(f"--{name.replace('_', '-')} is only for {user}. Leave it out.")
    if not 0 <= (options.rate or 0) <= 1e6:
        raise AtlineError("--rate must be from 0 to 1000000 counts a second.")
    if not (options.half_life is None or options.half_life > 0):
        raise AtlineError("--half-life must be more than 0 seconds.")
    if not 0 <= (options.dead_time_us or 0) <= 1e5:
        raise AtlineError("--dead-time-us must be from 0 to 100000 microseconds.")


def _parser() -> argparse.ArgumentParser:
    kinds = "\n".join(f"  {name}: {', '.join(kind.FAULTS)}" for name, kind in INSTRUMENTS.items())
    parser = argparse.ArgumentParser(
        prog="atline-sim",
        description="Play an instrument on a port, print that port, and run until stopped.",
        epilog=f"faults:\n{kinds}\n\nstandard input takes:\n"
        "  present white|dark|NAME   hold that in the beam; `present` alone resumes the rows\n"
        "  present RATE              give a counter that many counts a second\n"
        "  fault KIND                spoil the next measurement; `fault none` clears all faults",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("instrument", choices=INSTRUMENTS)
    add("--replay", metavar="DATA", help="spectra or a count log to play, in order and then again")
    add("--where", action="append", default=[], metavar="COLUMN=A,B", help="play only these rows")
    add("--variables", metavar="FIRST:LAST", help="the channels, where they have names")
    add("--link", type=Path, metavar="PATH", help="give the pseudo-terminal this fixed name")
    add(
        "--tcp",
        type=int,
        nargs="?",
        const=0,
        default=None if os.name == "posix" else 0,
        metavar="PORT",
        help="serve loopback TCP, not a pseudo-terminal (the default on Windows)",
    )
    add("--noise", type=float, default=0, metavar="SD", help="in the table's units (0)")
    add("--speed", type=float, default=1, metavar="X", help="times real time; 0 never waits (1)")
    add("--seed", type=int, default=0, metavar="N", help="for noise and faults (0)")
    add(
        "--fault",
        action="append",
        default=[],
        metavar="KIND[:RATE|@N]",
        help=f"spoil that share of the measurements ({DEFAULT_RATE}), or the Nth; repeatable",
    )
    _add_particulars(parser)
    return parser


def _add_particulars(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("counters").add_argument
    add("--rate", type=float, help=f"the source's counts a second ({DEFAULT_COUNT_RATE:g})")
    add("--half-life", type=float, metavar="SECONDS", help="default: it does not decay")
    add("--dead-time-us", type=float, metavar="US", help="the tube's dead time (0)")
    add("--time", metavar="COLUMN", help="the times in a log that is replayed")
    add("--counts", metavar="COLUMN", help="the counts in that log")
    add("--version", metavar="TEXT", help=f"the model that gmc claims to be ({GMC.VERSION})")
    add = parser.add_argument_group("printout").add_argument
    add("--numbers", choices=["absorbance", "intensity", "counts"], help="default: absorbance")
    add("--pattern", metavar="TEXT", help="the line, with {values}, {sample} and {seconds}")
    add("--request", metavar="TEXT", help="print only on receiving this; default: each second")
    add("--bits", choices=["8N1", "7E1", "7O1"], help="default: 8N1")
    add("--framed", action="store_true", help="put each line between STX and ETX, with no CR LF")
