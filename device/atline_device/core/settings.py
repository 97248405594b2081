"""How to measure, in groups by the instruments that each applies to. A driver adds its own."""

from atline_device.core.drivers import BUILT_IN
from atline_device.core.options import Options, choice, number, option, text

WEEK_S = 7 * 24 * 3600


def _percent(value: object) -> "float | None":
    word = str(value).strip().lower()
    if word in ("dry", "as-is"):
        return 0.0 if word == "dry" else None
    try:
        percent = float(number(0, 99)(value))
        if not 0 < percent < 1:  # That would be a fraction.
            return percent
    except ValueError:
        pass
    raise ValueError('give the per cent of moisture, from 1 to 99, or "dry" or "as-is"')


def _basis(value: object) -> "float | dict[str, float | None] | None":
    if not isinstance(value, dict):
        return _percent(value)
    if len({product.lower() for product in value}) < len(value):
        raise ValueError("name each product once")
    return {product: _percent(basis) for product, basis in value.items()}


def _lab_basis(value: object, depth: int = 2) -> object:
    """One basis, or a table of them by constituent, which may hold such tables by product."""
    if isinstance(value, dict) and depth:
        return {name.lower(): _lab_basis(value[name], depth - 1) for name in value}
    percent = _percent(value)
    return "as-is" if percent is None else percent


class ForAny(Options):
    instrument = option("", text, "NAME", ", ".join(BUILT_IN) + ", or package:Class")
    interval = option(0.0, number(0, WEEK_S), "SECONDS", "start to start, or the counting time")
    trigger = option("continuous", choice("continuous", "command"), "MODE", "continuous or command")


class ForPhotometers(Options):
    repacks = option(1, number(1, 100, True), "N", "presentations to average")
    repack_minutes = option(10.0, number(1e-3, 1e4), "MINUTES", "the longest wait for a repack")
    repack_limit = option(0.0, number(1e-9, 1e9), "X", "the furthest from the repacks' median")
    moisture_basis: "float | dict[str, float | None] | None" = option(
        None, _basis, "PERCENT", "also give values at this moisture, or dry"
    )
    lab_basis: object = option(None, _lab_basis, "PERCENT", "of the laboratory: as-is, dry or 12")
    moisture = option("", text, "NAME", "the constituent, if not called moisture or water")
    limits_on = option(
        "as-is", choice("as-is", "basis"), "KIND", "limits apply as-is or on the basis"
    )


class ForIntensities(Options):
    reference_hours = option(8.0, number(1e-4, 8760), "HOURS", "how long a reference holds")
    reference_scans = option(3, number(1, 100, True), "N", "scans averaged for a reference")
    readout = option(
        "absorbance", choice("absorbance", "reflectance"), "KIND", "absorbance or reflectance"
    )


class ForCounters(Options):
    dead_time_us: "float | None" = option(None, number(0, 1e4), "US", "the tube's dead time")
    background: "float | None" = option(None, number(0, 1e6), "RATE", "counts/s with no source")
    background_seconds = option(0.0, number(1, 1e9), "SECONDS", "how long that was counted")
    alarm_rate: "float | None" = option(None, number(1e-3, 1e9), "RATE", "alarm above this, in /s")
    limit_net: "float | None" = option(None, number(1e-3, 1e9), "RATE", "or above this net rate")
    limit_bq: "float | None" = option(None, number(0.1, 1e12), "BQ", "or above this activity")
    limit_bq_kg: "float | None" = option(None, number(0.1, 1e12), "BQ/KG", "or above this per kg")
    efficiency: "float | None" = option(None, number(1e-9, 1), "X", "net counts for each decay")
    efficiency_percent = option(10.0, number(0, 100), "PERCENT", "how far off that may be, at 95%")
    mass_kg: "float | None" = option(None, number(1e-6, 1e6), "KG", "the usual sample's mass")
    longest_s = option(600.0, number(1, 86_400), "SECONDS", "the most that a sample is counted")
    background_minutes = option(10.0, number(0.1, 1440), "MINUTES", "to count a background for")
    background_hours = option(8.0, number(1e-4, 8760), "HOURS", "how long that background holds")


class Settings(ForAny, ForPhotometers, ForIntensities, ForCounters):
    """Settings are plain values, so that the journal and a board can keep `chosen` as JSON."""

    def __init__(self, **chosen: object) -> None:
        ours = [name for name in chosen if hasattr(Settings, name)]
        super().__init__(**{name: chosen[name] for name in ours})
        self.for_driver = {name: chosen[name] for name in chosen if name not in ours}
        self.chosen = chosen

    def but(self, **changes: object) -> "Settings":
        return Settings(**dict(self.chosen, **changes))
