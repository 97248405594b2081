"""The instruments by name. A driver is imported only when wanted, so a board needs just its own."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.driver import Driver
    from atline_device.core.settings import Settings

# Module, class, and the baud rates to try.
INSTRUMENTS = {
    "filterwheel": ("filterwheel", "FilterWheel", (115200,)),
    "as7265x": ("ams", "AS7265x", (115200,)),
    "as726x": ("ams", "AS726x", (115200,)),
    "radpro": ("radpro", "RadPro", (115200,)),
    "gmc": ("gmc", "GMC", (115200, 57600)),
    "mightyohm": ("mightyohm", "MightyOhm", (9600,)),
    "printout": ("printout", "Printout", (9600,)),
}


def is_counter(settings: "Settings") -> bool:
    if settings.instrument == "printout":
        return settings.numbers == "counts"
    return settings.instrument in ("radpro", "gmc", "mightyohm")


def make_driver(settings: "Settings") -> "Driver":
    module, name, _ = INSTRUMENTS[settings.instrument]
    kind = getattr(__import__("atline_device.core." + module, None, None, [name]), name)
    driver: Driver = kind() if module == "filterwheel" else kind(settings)
    return driver
