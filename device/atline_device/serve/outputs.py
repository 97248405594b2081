"""Starting the outputs, and keeping watch for them until told to stop."""

import importlib
import os
import signal
import sys
import threading
from contextlib import ExitStack, closing
from types import ModuleType

from atline_device import journal
from atline_device.analyser.systemd import Watchdog
from atline_device.config.source import flag
from atline_device.serve.config import OUTPUTS, Outputs
from atline_device.serve.watching import Watcher
from atline_shared import AtlineError
from atline_shared.text import tell

POLL_S = 0.1  # A PLC or an operator notices no delay that short.
NICENESS = 10  # Where there are too few cores, measuring comes first.


def serve(config: Outputs) -> None:
    modules = [_load(output) for output in OUTPUTS if getattr(config, output)]
    stop, watchdog = threading.Event(), Watchdog()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if sys.platform != "win32":
        os.nice(NICENESS)
    with closing(Watcher(config.data, config.stale_after)) as watcher, ExitStack() as stack:
        watcher.poll()
        started = [stack.enter_context(module.serving(config, watcher)) for module in modules]
        print("\n".join(where for where, _ in started), flush=True)
        if not os.path.exists(config.data / journal.FILE_NAME):
            tell(f"{config.data} has no journal yet. Waiting for `atline-device run`.")
        while not stop.wait(POLL_S):
            watcher.poll()
            for where, thread in started:
                if not thread.is_alive():  # Better to be restarted than to seem well.
                    raise AtlineError(f"this output has stopped: {where}. Start `serve` again.")
            watchdog.feed()


def _load(output: str) -> ModuleType:
    """Each output is a module whose `serving` gives a line for people, and its thread."""
    try:
        return importlib.import_module(f"atline_device.serve.{output}")
    except ImportError as error:
        raise AtlineError(
            f"{flag(output)} needs a library that is missing or too old ({error.name}). "
            "From atline's folder, run: pip install './device[serve]'"
        ) from None
