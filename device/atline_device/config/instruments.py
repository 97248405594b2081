"""Finding the driver that a user names: ours, an installed package's, or a class of their own."""

import sys
from pathlib import Path

from atline_device.core.driver import ABSORBANCE, COUNTS, INTENSITY, Driver
from atline_device.core.drivers import BUILT_IN, driver_class
from atline_shared import AtlineError

ENTRY_POINTS = "atline.instruments"


def find(name: str, folder: Path) -> str:
    """The name as `driver_class` takes it. A user's own module may lie in `folder`."""
    if name.strip().lower() in BUILT_IN:
        return name.strip().lower()
    if ":" in name:
        sys.path.append(str(folder.absolute()))  # It comes last, so that it shadows no library.
    else:
        from importlib.metadata import entry_points  # It would slow every other start.

        installed = {each.name.lower(): each.value for each in entry_points(group=ENTRY_POINTS)}
        if name.lower() not in installed:
            raise AtlineError(
                f"there is no instrument {name[:60]!r}. Choose from "
                f"{', '.join([*BUILT_IN, *installed])}, or name a driver as package:Class."
            )
        name = installed[name.lower()]
    try:
        kind = driver_class(name)
    except Exception as error:  # The module is the user's, and may fail in any way.
        advice = "It must be installed, or lie in this folder or beside the --config file."
        raise AtlineError(f"cannot load the driver {name}: {error!r}. {advice}") from None
    if not (isinstance(kind, type) and issubclass(kind, Driver)):
        raise AtlineError(f"{name} is no driver. Derive it from atline_device.core.driver.Driver.")
    if kind.quantity not in (ABSORBANCE, INTENSITY, COUNTS):
        raise AtlineError(f"the quantity of {name} must be {ABSORBANCE}, {INTENSITY} or {COUNTS}.")
    if not (isinstance(kind.bauds, tuple | list) and kind.bauds):
        raise AtlineError(f"{name} must list its bauds, as in bauds = (9600,).")
    return name
