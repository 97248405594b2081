"""Commands on standard input, which stand in for the operator's hands and for bad luck."""

import signal
import sys
import threading
from contextlib import AbstractContextManager

from atline_shared import AtlineError
from atline_sim.faults import Faults
from atline_sim.replay import Replay
from atline_sim.source import Source


def obey(line: str, subject: Replay | Source, faults: Faults) -> None:
    verb, _, argument = line.strip().partition(" ")
    if verb.lower() == "present":
        subject.present(argument.strip())
    elif verb.lower() == "fault":
        faults.command(argument.strip())
    elif verb:
        raise AtlineError(f"there is no command {verb!r}. Type `present NAME` or `fault KIND`.")


def listen(subject: Replay | Source, faults: Faults, lock: AbstractContextManager[object]) -> None:
    """Obey standard input, under `lock`, until it ends. Only a thread can, on Windows."""
    if sys.stdin is None:
        return
    if hasattr(signal, "SIGTTIN"):  # Reading the terminal would suspend `atline-sim ... &`.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    threading.Thread(target=_read, args=(subject, faults, lock), daemon=True).start()


def _read(subject: Replay | Source, faults: Faults, lock: AbstractContextManager[object]) -> None:
    try:
        # Unbuffered, because a thread that holds the buffer's lock aborts the interpreter's exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
            for raw in stdin:
                line = raw.decode(errors="replace").strip()
                try:
                    with lock:
                        obey(line, subject, faults)
                except AtlineError as error:
                    print(f"Error: {error}", file=sys.stderr)
                else:
                    print(f"Done: {line!r}", file=sys.stderr)
    except OSError:  # A background job may not read its terminal.
        return
