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

from atline_shared import AtlineError
from atline_sim import console
from atline_sim.faults import DEFAULT_RATE, Faults
from atline_sim.filterwheel import FilterWheel
from atline_sim.ports import Loopback, PseudoTerminal
from atline_sim.replay import Replay

INSTRUMENTS = {"filterwheel": FilterWheel}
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
    kind = INSTRUMENTS[options.instrument]
    faults = Faults(kind.FAULTS, options.seed)
    for order in options.fault:
        faults.add(order)
    if options.replay:
        replay = Replay.from_file(options.replay, options.where, options.variables)
    else:
        replay = Replay.made_up()
    instrument = kind(replay, faults, options.noise, options.speed, options.seed)
    lock = threading.Lock()
    port = PseudoTerminal(options.link) if options.tcp is None else Loopback(options.tcp)
    with closing(port):
        print(port.name, flush=True)
        console.listen(replay, faults, lock)
        received = b""
        while True:
            now_ms = time.monotonic_ns() // 1_000_000
            with lock:
                to_send = instrument.step(received, now_ms)
            wake_ms = instrument.wake_ms
            wait_s = IDLE_S if wake_ms is None else min(IDLE_S, (wake_ms - now_ms) / 1000)
            received = port.exchange(to_send, wait_s)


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


def _parser() -> argparse.ArgumentParser:
    kinds = "\n".join(f"  {name}: {', '.join(kind.FAULTS)}" for name, kind in INSTRUMENTS.items())
    parser = argparse.ArgumentParser(
        prog="atline-sim",
        description="Play an instrument on a port, print that port, and run until stopped.",
        epilog=f"faults:\n{kinds}\n\nstandard input takes:\n"
        "  present white|dark|NAME   hold that in the beam; `present` alone resumes the rows\n"
        "  fault KIND                spoil the next measurement; `fault none` clears all faults",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("instrument", choices=INSTRUMENTS)
    add("--replay", metavar="DATA", help="a table of spectra to play, in order and then again")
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
    return parser
