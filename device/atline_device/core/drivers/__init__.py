"""Our own instruments. A driver is imported only when it is wanted, so a board holds just one."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.driver import Driver

BUILT_IN = {
    "filterwheel": "filterwheel:FilterWheel",
    "as7265x": "ams:AS7265x",
    "as726x": "ams:AS726x",
    "radpro": "radpro:RadPro",
    "gmc": "gmc:GMC",
    "mightyohm": "mightyohm:MightyOhm",
    "printout": "printout:Printout",
}


def driver_class(instrument: str) -> "type[Driver]":
    """The driver that a name in `BUILT_IN`, or `package:Class`, stands for."""
    home = f"{__name__}.{BUILT_IN[instrument]}" if instrument in BUILT_IN else instrument
    module, _, name = home.partition(":")
    kind: type[Driver] = getattr(__import__(module, None, None, [name]), name)
    return kind
